"""All the HTML of the page. Every text passes through `_text`, and nothing is given to viser as markdown."""

import html
from collections.abc import Iterable, Sequence
from functools import cache

from ...io.text import printable
from ..painting import SILENT, Colour, Legend

_BOX = "margin:0 .75em .6em;font-size:.82em;line-height:1.4;overflow-wrap:anywhere"
_TONES = {
    "plain": "",
    "quiet": ";opacity:.7",
    "strong": ";font-weight:600",
    "advice": ";background:#fff4d6;color:#5c4400;padding:.5em .7em;border-radius:4px",
    "error": ";background:#ffe3e3;color:#8f1414;padding:.5em .7em;border-radius:4px",
    "code": ";background:#8882;padding:.5em .7em;border-radius:4px;font-family:monospace;white-space:pre-wrap"
    ";user-select:all",
}


def _text(text: str) -> str:
    return html.escape(printable(text))


def _box(name: str, content: str, style: str = "") -> str:
    return f'<div data-vluxy="{name}" style="{_BOX}{style}">{content}</div>' if content else ""


def lines(name: str, texts: Iterable[str], tone: str = "plain") -> str:
    """`name` marks the element, for programs that read the page."""
    return _box(name, "".join(f'<div style="margin:.15em 0">{_text(text)}</div>' for text in texts), _TONES[tone])


def code(name: str, text: str) -> str:
    return _box(name, "\n".join(map(_text, text.replace("\t", "    ").split("\n"))), _TONES["code"])


def table(name: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A row's first cell, which may be long, has a line of its own over the others."""

    def cells(tag: str, row: Sequence[str]) -> str:
        style = "text-align:left;vertical-align:top;padding:0 .9em .2em 0;overflow-wrap:normal"
        return "<tr>" + "".join(f'<{tag} style="{style}">{_text(cell)}</{tag}>' for cell in row) + "</tr>"

    body = "".join(
        f'<tbody style="border-top:1px solid #8884"><tr><td colspan="{len(header)}" style="opacity:.7">{_text(title)}'
        f"</td></tr>{cells('td', row)}</tbody>"
        for title, *row in rows
    )
    whole = f'<table style="width:100%;border-collapse:collapse"><thead>{cells("th", header)}</thead>{body}</table>'
    return _box(name, whole if rows else "")


def _swatch(text: str, colour: Colour) -> str:
    patch = f'<span style="display:inline-block;width:.9em;height:.9em;vertical-align:-.1em;background:rgb{colour}">'
    return f'<span style="display:inline-block;margin-right:.9em">{patch}</span> {_text(text)}</span>'


def legend(key: Legend) -> str:
    title = f'<b style="margin-right:.9em">{_text(key.title)}</b>{_swatch("not heard", SILENT)}'
    if not key.is_scale:
        return _box("legend", f"{title}<div>{''.join(_swatch(*entry) for entry in key.entries)}</div>")
    colours = ",".join(f"rgb{colour}" for _, colour in key.entries)
    bar = f'<div style="height:.9em;margin-top:.2em;background:linear-gradient(to right,{colours})"></div>'
    ticks = "".join(f"<span>{_text(text)}</span>" for text, _ in key.entries)
    return _box("legend", f'{title}{bar}<div style="display:flex;justify-content:space-between">{ticks}</div>')


def choices(names: Sequence[str]) -> list[str]:
    """Entries for a list to choose from. They are numbered, since they must differ, and long ones keep their ends."""
    return [f"{row}. {_ending(name)}" for row, name in enumerate(names, 1)]


@cache
def _ending(name: str) -> str:
    name = printable(name).removeprefix("Workspace.")
    return name if len(name) <= 30 else f"…{name[-29:]}"
