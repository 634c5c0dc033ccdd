"""Spots that must hear or must not, the options that fit them, and both as files."""

import warnings
from dataclasses import replace

import numpy as np

from ..io.text import counted
from ..senses.options import RULES
from ..world.luau import to_luau
from .edits import with_options
from .files import table_bytes
from .sources import short
from .view import View


def are_met(view: View) -> np.ndarray:
    if not view.marks:
        return np.zeros(0, bool)
    hears = view.winners_at([mark.position for mark in view.marks]) >= 0
    return hears == [mark.must_hear for mark in view.marks]


def fitted(view: View) -> View:
    """The view with the options that `vluxy tune` would give."""
    from ..tuning import fit
    from ..tuning.rounding import rounded

    if not view.marks:
        raise ValueError("there is nothing to fit; first mark some spots that must hear, and some that must not")
    if not view.playing:
        raise ValueError("there is nothing to hear; first add a sound, or let one play")
    scene, sources = view.listening.scene, view.listening.sources
    if view.is_hearing and scene.safe_areas is not None:
        sources = sources.update(active=sources.active & ~scene.safe_areas.contains(sources.position))
    agents, heard = scene.agents([mark.position for mark in view.marks]), [mark.must_hear for mark in view.marks]
    free = "range" if view.is_hearing else "threshold", "occlusion"
    result = fit(view.sense, agents, sources, scene.walls, heard=heard, free=free, hold_out=0, progress=False)
    sense = rounded(result, view.sense, agents, {})
    old, new = ({name: short(getattr(each, name)) for name in free} for each in (view.sense, sense))
    changes = {name: new[name] for name in free if new[name] != old[name]}
    after = with_options(view, **changes)
    spelt = {"threshold": ("threshold_db", "the threshold"), "occlusion": ("wall_loss_db", "the wall loss")}
    told = [
        f"{spelt[name][1]} from {view.option(spelt[name][0]):g} to {after.option(spelt[name][0]):g} dB"
        if view.is_plan and name in spelt
        else f"{RULES[name].title} from {old[name]:g} to {new[name]:g}"
        for name in changes
    ]
    before = f"Before it, {are_met(view).sum():,} of {counted(len(heard), 'mark')} were met."
    cautions = (f"{line[:1].upper()}{line[1:].removesuffix('.')}." for line in result.warnings)
    return replace(after, fit_report=(f"The fit changed {' and '.join(told) or 'nothing'}. {before}", *cautions))


def labels_file(view: View) -> bytes:
    """What `vluxy tune --labels` reads."""
    columns: dict[str, list] = {
        axis: [mark.position[i] for mark in view.marks] for i, axis in enumerate(view.frame.axes)
    }
    return table_bytes(columns | {"heard": ["yes" if mark.must_hear else "no" for mark in view.marks]})


def luau_table(view: View) -> str:
    return luau_module(view, lead="").rstrip()


def luau_module(view: View, lead: str = "return ") -> str:
    """The options as a ModuleScript, with what they leave out as a comment."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = to_luau(view.sense, **({} if view.is_hearing else view.start.luau))
    return "".join(f"-- {each.message}.\n" for each in caught) + f"{lead}{table}\n"
