"""What is heard on the floor, as colours and their legend, and why it may be nothing."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from matplotlib import colormaps

from .. import metres
from ..levels.scene import wall_count
from ..senses import HeardNoise, Sounds
from .view import View

Colour: TypeAlias = tuple[int, int, int]

SILENT: Colour = (214, 221, 230)
EDGE: Colour = (72, 52, 40)
_HEAT = colormaps["YlOrRd"](np.linspace(0.06, 0.92, 256), bytes=True)[:, :3]
_TINTS = colormaps["tab20"]([*range(3, 14, 2), 17, *range(0, 14, 2), 16, 18], bytes=True)[:, :3]
_TICKS = 5


class Legend(NamedTuple):
    title: str
    entries: list[tuple[str, Colour]]
    is_scale: bool  # whether the entries are evenly spaced along one range of colours


@dataclass(frozen=True, eq=False)
class Painting:
    """Its arrays have the floor's cells."""

    winner: np.ndarray  # a row of `view.playing`, or -1
    level: np.ndarray  # a sound's loudness, or a noise's strength
    colours: np.ndarray
    legend: Legend


def paint(view: View) -> Painting:
    is_stood_on = view.floor.is_stood_on
    winner, level = np.full(is_stood_on.shape, -1, np.int32), np.zeros(is_stood_on.shape, np.float32)
    if batches := [view.listening.perceive(agents) for agents in view.floor.listeners]:
        count = np.count_nonzero(is_stood_on)
        winner[is_stood_on] = np.concatenate([each.index for each in batches])[:count]
        levels = [each.strength if isinstance(each, HeardNoise) else each.loudness for each in batches]
        level[is_stood_on] = np.concatenate(levels)[:count]
    palette, shade, legend = _by_winner(view, winner) if view.by_winner else _by_level(view, level)
    is_quiet = is_stood_on & (winner < 0)
    beside = np.pad(is_quiet, 1)
    is_edge = (beside[:-2, 1:-1] | beside[2:, 1:-1] | beside[1:-1, :-2] | beside[1:-1, 2:]) & ~is_quiet
    shade = np.where(is_edge, len(palette) + 1, np.where(winner < 0, len(palette), shade))
    return Painting(winner, level, np.vstack([palette, SILENT, EDGE]).astype(np.uint8).take(shade, 0), legend)


def _by_level(view: View, level: np.ndarray) -> tuple[np.ndarray, np.ndarray, Legend]:
    shares = np.linspace(0, 1, _TICKS)
    if isinstance(view.sense, Sounds):
        top = float(np.nan_to_num(level.max())) or 1.0
        least = min(float(view.sense.threshold) or top / 1000, top / 1.2)
        share, ticks = np.log(level.clip(least, top) / least) / np.log(top / least), least * (top / least) ** shares
        title = "Level" if view.in_db else "Loudness"
    else:
        top = float(level.max()) or 1.0
        share, ticks, title = level / top, shares * top, "Strength"
    texts = [f"{metres.to_db(tick):.0f} dB" if view.in_db else f"{tick:.2g}" for tick in ticks]
    entries = [(text, tuple(_HEAT[round(255 * at)].tolist())) for text, at in zip(texts, shares, strict=True)]
    return _HEAT, (255 * share).astype(np.int32), Legend(title, entries, True)


def _by_winner(view: View, winner: np.ndarray) -> tuple[np.ndarray, np.ndarray, Legend]:
    """A source keeps its colour while others come and go. The legend names those that win the most ground."""
    place = {id(source): row for row, source in enumerate(view.sources)}
    tint = np.array([*(place[id(source)] % len(_TINTS) for source in view.playing), 0])
    cells = np.bincount(winner[winner >= 0], minlength=1)
    ranked = np.argsort(-cells, kind="stable")[: min(np.count_nonzero(cells), 10)]
    entries = [(view.playing[row].name, tuple(_TINTS[tint[row]].tolist())) for row in ranked]
    return _TINTS, tint[winner], Legend(f"The {view.noun} that is heard", entries, False)


def advice(view: View, painting: Painting) -> list[str]:
    """Why the map is empty, or is not what it seems, and what to do about it."""
    lines, sense = [], view.sense
    if not view.sources:
        cause = "" if view.removed else view.start.why_no_sounds
        lines += [f"There is no sound to hear. Click the floor, and add one there. {cause}".strip()]
    elif not view.playing:
        lines += ["Every sound is muted. Under Sounds, let one play or add one."]
    elif not view.floor.is_stood_on.any():
        lines += ["There is no floor to stand on in the painted area. Under Map, choose another storey or area."]
    elif not (painting.winner >= 0).any():
        knob = "Raise the range" if view.is_hearing else "Lower the threshold"
        where = "" if view.is_plan else ", or under Map choose another storey or area"
        lines += [f"Nothing is heard on this floor. {knob} under Sense{where}. Click the floor to see why."]
    if view.playing and wall_count(view.scene) and (sense.occlusion == 1 or sense.occlusion_walls == 0):
        remedy = "give them a loss" if view.is_plan else "set Occlusion under 1"
        remedy = remedy if sense.occlusion == 1 else "let some walls count"
        lines += [f"Walls are ignored. Under Sense, {remedy}."]
    return lines
