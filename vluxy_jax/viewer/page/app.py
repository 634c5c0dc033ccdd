"""The page as a whole. Its handlers only queue edits, which one thread applies and draws in order."""

import queue
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

import viser

from ...io.text import printable
from ..painting import advice
from ..shown import Shown, warm_up
from ..view import View
from . import command_tab, fit_tab, map_tab, markup, sense_tab, sounds_tab, spot_tab, walls_tab
from .camera import look_at_map
from .controls import Controls, Edit, put
from .markers import Markers
from .pointer import Pointer
from .stage import Stage, set_lights

_TABS = {
    "Spot": spot_tab,
    "Sounds": sounds_tab,
    "Doors": walls_tab,
    "Map": map_tab,
    "Fit": fit_tab,
    "Command": command_tab,
}
_WIDTH = 400
_PATIENCE = 0.5  # seconds of work after which the page says that it is busy


@contextmanager
def after(seconds: float, act: Callable[[], object]) -> Iterator[None]:
    """Does something if the block is still running by then."""
    timer = threading.Timer(seconds, act)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def opening(server: viser.ViserServer, path: str, read: Callable[[], View]) -> "App":
    """Serves an empty page while the level is read, so that the browser starts meanwhile."""
    server.gui.configure_theme(show_logo=False, show_share_button=False, brand_color=(10, 88, 214))
    server.gui.set_panel_label(f"Opening {printable(Path(path).name)}…")
    server.gui.main_panel.dock_right()
    server.gui.main_panel.set_width(_WIDTH)
    set_lights(server.scene)
    try:
        return App(server, read())
    except Exception as error:
        if server.get_clients():
            server.gui.add_html(markup.lines("error", [_sentence(error), "The viewer has stopped."], "error"))
            server.flush()
            time.sleep(1)  # A page drops what it has not yet shown when its server goes.
        raise


class App:
    def __init__(self, server: viser.ViserServer, first: View) -> None:
        self._server, gui = server, server.gui
        self._edits: queue.Queue[tuple[Edit, str, object]] = queue.Queue()
        self.shown = Shown.of(first)
        look_at_map(server.initial_camera, first)
        self._title, self._label = printable(Path(first.start.path).name), ""
        self._say("")
        self._controls = controls = Controls(gui, self.send)
        self._errors, self._legend = gui.add_html(""), gui.add_html("")
        controls.html(lambda shown: markup.lines("advice", advice(shown.view, shown.painting), "advice"))
        with gui.add_folder("Sense"):
            sense_tab.add(controls, first)
        pointer, tabs = Pointer(server, controls.send), gui.add_tab_group()
        for title, tab in _TABS.items():
            with tabs.add_tab(title):
                tab.add(controls, first)
        self._stage, self._markers = Stage(server.scene, first), Markers(server.scene, pointer.on_drag)
        self._draw(self.shown)

    def send(self, edit: Edit, busy: str = "", control: object = None) -> None:
        """`busy` is shown while the edit runs."""
        self._edits.put((edit, busy, control))

    def run(self) -> None:
        """Serves until it is interrupted."""
        self.send(warm_up)
        while True:
            with suppress(queue.Empty):
                self.step(timeout=0.5)  # Windows cannot interrupt a wait that has no end.

    def step(self, timeout: float) -> None:
        """Applies all the edits that are waiting, and draws only the last view."""
        waiting = [self._edits.get(timeout=timeout)]
        waiting += [self._edits.get() for _ in range(self._edits.qsize())]
        with after(_PATIENCE, lambda: self._say("Working…" if self._label == self._title else self._label)):
            told = self._apply(waiting)
        put(self._errors, content=markup.lines("error", told, "error"))
        self._say("")
        self._server.flush()

    def _apply(self, waiting: list[tuple[Edit, str, object]]) -> list[str]:
        """Returns what went wrong."""
        view, by_control, problems = self.shown.view, dict[int, list[str]](), list[str]()
        for edit, busy, control in waiting:
            self._say(busy or self._label)
            by_control[id(control or edit)] = []  # What was half typed may have been put right since.
            with _noting(by_control[id(control or edit)]):
                view = edit(view).checked()
        if view.needs_a_bake:
            self._say("Finding the corners…")
        elif view.spots and not self.shown.view.spots:
            self._say("Explaining the spot…")
        with _noting(problems):
            self._draw(Shown.of(view, self.shown))
        if problems:
            with _noting([]):
                self._draw(self.shown)
        return list(dict.fromkeys(chain(*by_control.values(), problems)))

    def _say(self, busy: str) -> None:
        """It takes the title's place, so that no control moves."""
        if (label := busy or self._title) != self._label:
            self._label = label
            self._server.gui.set_panel_label(label)
            self._server.flush()

    def _draw(self, shown: Shown) -> None:
        """The map goes first, since a spot takes longer to explain."""
        view, before = shown.view, self.shown.view
        with self._server.atomic():
            self._stage.paint(shown)
            self._stage.build(view)
            self._markers.draw_sources(view)
            put(self._legend, content=markup.legend(shown.painting.legend))
        self._server.flush()
        self._stage.light_up(shown)
        self._markers.draw_findings(shown)
        self._controls.update(shown)
        if view.floor.storey not in (None, before.floor.storey):
            for camera in (self._server.initial_camera, *(each.camera for each in self._server.get_clients().values())):
                look_at_map(camera, view)
        self.shown = shown


def _sentence(error: Exception) -> str:
    text = str(error) or type(error).__name__
    return f"{text[0].upper()}{text[1:]}."


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, MemoryError) as error:
        problems.append(_sentence(error))
    except Exception as error:  # A fault of ours must not end the session, and with it the user's edits.
        traceback.print_exc()
        problems.append(f"That failed with {type(error).__name__}: {error}. The terminal has the details.")
