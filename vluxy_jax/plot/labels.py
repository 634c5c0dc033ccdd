"""Names from files, made fit for a picture."""

from collections import Counter
from collections.abc import Sequence

from matplotlib import font_manager

from ..io.text import printable

_LONGEST = 36


def label(text: str) -> str:
    """Text from a file as matplotlib will show it: on one line, with no mathematics and no empty boxes."""
    families = font_manager.FontProperties().get_family()
    files = [font_manager.findfont(font_manager.FontProperties(family=[name])) for name in families]
    fonts = [font_manager.get_font(file) for file in files]
    drawable = (c if any(font.get_char_index(ord(c)) for font in fonts) else ascii(c)[1:-1] for c in printable(text))
    return "".join(drawable).replace("$", r"\$")


def short_names(paths: Sequence[str]) -> list[str]:
    """Two names of each path, since most sounds are called Sound: the last two or, if they clash, the outer two."""
    pieces = {path: path.removeprefix("Workspace.").split(".") for path in paths}
    tails = {path: ".".join(names[-2:]) for path, names in pieces.items()}
    uses = Counter(tails.values())
    for path, names in pieces.items():
        if uses[tails[path]] > 1 and len(names) > 2:
            tails[path] = f"{names[0]}…{names[-1]}"
    shortened = [
        name if len(name) <= _LONGEST else f"…{name[1 - _LONGEST :]}" for name in map(tails.__getitem__, paths)
    ]
    seen: Counter[str] = Counter()
    for row, name in enumerate(shortened):
        seen[name] += 1
        shortened[row] += f" ({seen[name]})" if seen[name] > 1 else ""
    return shortened
