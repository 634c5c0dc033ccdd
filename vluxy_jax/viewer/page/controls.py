"""Ties viser's controls to the view: a change in one is sent as an edit, and each shows the view's value."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import viser

from ..shown import Shown
from ..view import View
from . import markup

Edit: TypeAlias = Callable[[View], View]
Send: TypeAlias = Callable[..., None]  # takes an edit, perhaps what to say while it runs, and the control that made it
When: TypeAlias = Callable[[View], Any]

_DECIMALS = 7
_NONE = "(none)"


def _always(_: View) -> bool:
    return True


def put(handle: Any, **properties: Any) -> None:
    """Sends the page only what has changed."""
    for name, value in properties.items():
        if getattr(handle, name) != value:
            setattr(handle, name, value)


class Controls:
    def __init__(self, gui: viser.GuiApi, send: Send) -> None:
        self.gui, self._send = gui, send
        self._updates: list[Callable[[Shown], None]] = []
        self._latest: object = None

    def send(self, edit: Edit, busy: str = "", control: object = None) -> None:
        self._latest = control
        self._send(edit, busy, control)

    def update(self, shown: Shown) -> None:
        for update in self._updates:
            update(shown)

    def tie(
        self, handle: Any, get: Callable[[View], Any], edit: Callable[[View, Any], View], when: When = _always
    ) -> None:
        waiting: list[Any] = []

        def apply(view: View) -> View:
            value = waiting.pop(0)
            return edit(view, value) if when(view) else view

        # A coroutine runs in the order in which changes came. A function would run in a pool of threads.
        async def on_update(event: viser.GuiEvent[Any]) -> None:
            if event.client is not None:
                waiting.append(handle.value)
                self.send(apply, control=handle)

        def update(shown: Shown) -> None:
            put(handle, visible=bool(when(shown.view)))
            # What is being typed is left alone, even if it was refused, until something else is done.
            is_being_typed = isinstance(handle.value, float | tuple) and self._latest is handle
            if handle.visible and not waiting and not is_being_typed:
                handle.value = get(shown.view)

        handle.on_update(on_update)
        self._updates.append(update)

    def number(self, label: str, step: float, hint: str | None = None) -> viser.GuiNumberHandle[float]:
        handle = self.gui.add_number(label, 0.0, step=step, hint=hint)
        handle.precision = _DECIMALS
        return handle

    def point(self, label: str, axes: int, hint: str | None = None) -> Any:
        add: Any = self.gui.add_vector3 if axes == 3 else self.gui.add_vector2
        handle = add(label, (0.0,) * axes, step=0.5, hint=hint)
        handle.precision = 3
        return handle

    def choice(
        self,
        label: str,
        names: Callable[[View], Sequence[str]],
        get: Callable[[View], int],
        edit: Callable[[View, int], View],
        when: When = _always,
    ) -> None:
        """A list whose entries may change. It is hidden while it is empty."""
        handle = self.gui.add_dropdown(label, [_NONE])
        self._updates.append(lambda shown: put(handle, options=tuple(names(shown.view)) or (_NONE,)))
        self.tie(
            handle,
            lambda view: names(view)[get(view)],
            lambda view, name: edit(view, names(view).index(name)) if name in names(view) else view,
            lambda view: when(view) and names(view),
        )

    def button(self, label: str, edit: Edit, when: When = _always, busy: str = "", **looks: Any) -> Any:
        return self.action(label, lambda view, _: edit(view), when, busy, **looks)

    def action(
        self,
        label: str,
        act: Callable[[View, viser.ClientHandle], View],
        when: When = _always,
        busy: str = "",
        **looks: Any,
    ) -> Any:
        """A button whose edit needs to know who pressed it."""
        handle = self.gui.add_button(label, **looks)

        @handle.on_click
        async def _(event: viser.GuiEvent[Any]) -> None:
            if (client := event.client) is not None:
                self.send(lambda view: act(view, client) if when(view) else view, busy)

        self._updates.append(lambda shown: put(handle, visible=bool(when(shown.view))))
        return handle

    def buttons(self, label: str, edits: dict[str, Edit], when: When = _always) -> None:
        handle = self.gui.add_button_group(label, list(edits))

        @handle.on_click
        async def _(_: viser.GuiEvent[Any]) -> None:
            edit = edits[handle.value]
            self.send(lambda view: edit(view) if when(view) else view)

        self._updates.append(lambda shown: put(handle, visible=bool(when(shown.view))))

    def download(self, label: str, file: Callable[[View], tuple[str, bytes]], when: When = _always) -> None:
        def act(view: View, client: viser.ClientHandle) -> View:
            client.send_file_download(*file(view), save_immediately=True)
            return view

        self.action(label, act, when, color="gray")

    def html(self, content: Callable[[Shown], str]) -> None:
        """`content` must come from `markup`."""
        handle = self.gui.add_html("")
        self._updates.append(lambda shown: put(handle, content=content(shown)))

    def note(self, text: str, when: When = _always) -> None:
        self.html(lambda shown: markup.lines("note", [text] if when(shown.view) else [], "quiet"))

    def rows(self, items: Callable[[Shown], Sequence[tuple[str, str | None, Edit | None]]]) -> None:
        """A list that is made anew when it changes. Each item has its HTML, and perhaps a button's label and edit."""
        folder, handles, last = self.gui.add_folder(None), list[Any](), list[Any]()

        def update(shown: Shown) -> None:
            new = items(shown)
            if [item[:2] for item in new] == last:
                return
            last[:] = [item[:2] for item in new]
            while handles:
                handles.pop().remove()
            with folder:
                for content, label, edit in new:
                    handles.append(self.gui.add_html(content))
                    if label is not None:
                        handles.append(self.gui.add_button(label, color="gray"))
                        handles[-1].on_click(lambda _, edit=edit: self.send(edit, "Changing the walls…"))

        self._updates.append(update)
