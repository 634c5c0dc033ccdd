"""Seeded scenes for comparing the array API with the reference.

A scene is NumPy alone, in tables whose fields are the arguments of each `create`. `RECIPES` names the kinds of scene.
Every kind has the shapes and dtypes that its `Layout` asks for, so one compilation serves them all.
"""

from dataclasses import dataclass
from itertools import pairwise
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import shapely

ALL_CHANNELS = 0xFFFFFFFF
SAFE_AREAS = 3


class Layout(NamedTuple):
    agents: int
    sources: int
    walls: int
    kind: str = "boxes"  # Or "rectangles" or "outline", which are two-dimensional.
    edges: int = 0  # Of an outline that stands among the walls.
    losses: bool = False  # Whether the last table of walls has them.


@dataclass
class Scene:
    """The same places hold a sound and a noise. Options have a row per agent."""

    agents: SimpleNamespace
    emitters: SimpleNamespace
    noises: SimpleNamespace
    walls: SimpleNamespace
    safe_areas: SimpleNamespace
    sounds: SimpleNamespace
    hearing: SimpleNamespace
    mask: np.ndarray
    serials: tuple[np.ndarray, np.ndarray]
    exact: bool  # Whether float32 can decide everything in it, so that no difference is excused.
    outline: SimpleNamespace | None = None

    def all_walls(self):
        return self.walls if self.outline is None else (self.walls, self.outline)

    def set_options(self, **options):
        """Set each option on the senses that have it."""
        for name, value in options.items():
            for sense in (self.sounds, self.hearing):
                if hasattr(sense, name):
                    getattr(sense, name)[:] = value

    def places(self):
        """Every array of positions, once each."""
        walls = [self.walls.start, self.walls.end] if hasattr(self.walls, "start") else [self.walls.position]
        return [self.agents.position, self.emitters.position, self.safe_areas.position, *walls]


def _table(count, **fields):
    """Columns in the API's dtypes. A scalar fills its column, and a float32 array is shared and not copied."""

    def column(name, value):
        value = np.asarray(value)
        dtype = np.uint32 if name == "channels" else {"f": np.float32, "i": np.int32, "b": bool}[value.dtype.kind]
        return np.full(count, value, dtype) if value.ndim == 0 else value.astype(dtype, copy=False)

    return SimpleNamespace(**{name: column(name, value) for name, value in fields.items()})


def _some(rng, column, share):
    return rng.random(len(column)) < share


def _rotations(rng, count, flat, on_grid):
    if flat:
        return np.zeros(count) if on_grid else rng.uniform(-4, 4, count)
    if on_grid:
        turns = np.eye(3)[rng.permuted(np.tile([0, 1, 2], (count, 1)), axis=1)] * rng.choice([-1, 1], (count, 1, 3))
    else:
        turns = np.linalg.qr(rng.normal(size=(count, 3, 3)))[0]
        turns[_some(rng, turns, 0.3)] = np.eye(3)
    return turns * np.linalg.det(turns).round()[:, None, None]


def _outline(rng, count, side, on_grid):
    """Whole rings, padded with inactive edges. On the grid, cells meet at corners and rays run along edges."""
    edges, solid = [], shapely.Polygon()
    for _ in range(count):
        corner = rng.integers(0, side // 2, 2) * 2 if on_grid else rng.uniform(0, side, 2)
        part = shapely.box(*corner, *corner + 2) if on_grid else shapely.Polygon(corner + rng.uniform(-9, 9, (3, 2)))
        solid = solid.union(part)
        rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(solid)))
        grown = [edge for ring in rings for edge in pairwise(ring.coords)]
        if len(grown) > count:
            break
        edges = grown
    ends = np.concatenate([np.reshape(edges, (-1, 2, 2)), rng.uniform(0, side, (count - len(edges), 2, 2))])
    return _table(count, start=ends[:, 0], end=ends[:, 1], weight=1.0, active=np.arange(count) < len(edges))


def _plain(rng, layout, on_grid):
    """A town at an even density, or a small lattice on which rays touch, run parallel and tie all the time.

    On the lattice every factor of a loudness is a power of two, so what ties on paper also ties in float32.
    """
    agents, sources, walls, kind, edges, _ = layout
    flat = kind != "boxes"
    side = 12 if on_grid else 16 * max(sources, walls, 9) ** 0.5 / (1.5 if flat else 2)
    extent = np.array([side, side] if flat else [side, 3 if on_grid else 8, side])

    def places(count):
        points = rng.uniform(0, extent, (count, len(extent)))
        return (points.round() if on_grid else points).astype(np.float32)

    def either(on_lattice, low, high, shape):
        return rng.choice(np.array(on_lattice, float), shape) if on_grid else rng.uniform(low, high, shape)

    def boxes(count, **fields):
        size = either([0, 1, 2, 2, 4], 0.2, 12, (count, len(extent))) * ([1, 0.5] if flat else 1)
        rotation = _rotations(rng, count, flat, on_grid)
        return _table(count, position=places(count), size=size, rotation=rotation, active=True, **fields)

    position, near = places(sources), either([1, 2, 4], 2, 12, sources)
    common = {"memory": 5.0, "occlusion": 0.5 if on_grid else rng.uniform(0.3, 0.9), "outline_margin": 0.001}
    common["occlusion_walls"] = 8.0 if on_grid else 3.0
    return Scene(
        agents=_table(
            agents, position=places(agents), id=np.arange(agents), active=True, channels=ALL_CHANNELS, focus=-1
        ),
        emitters=_table(
            sources,
            position=position,
            volume=either([0.5, 1, 2], 0.1, 2, sources),
            min_distance=near,
            max_distance=near + either([-1, 0, 4, 8, 16], 15, 120, sources),
            mode=rng.integers(0, 4, sources),
            owner=-1,
            multiplier=1.0,
            part=-1,
            active=True,
            channels=ALL_CHANNELS,
        ),
        noises=_table(
            sources,
            position=position,
            loudness=either([0.5, 1, 2, 4], 0.2, 3, sources),
            source=-1,
            kind=0,
            active=True,
            channels=ALL_CHANNELS,
            serial=np.arange(sources),
        ),
        walls=_outline(rng, walls, side, on_grid) if kind == "outline" else boxes(walls, weight=1.0, owner=-1),
        safe_areas=boxes(SAFE_AREAS),
        sounds=_table(agents, threshold=2.0**-5 if on_grid else 0.05, margin=1.0, **common),
        hearing=_table(agents, range=8.0 if on_grid else 30.0, min_strength=0.0, margin=2.0, hear_own=True, **common),
        mask=np.ones((agents, sources), bool),
        serials=(np.zeros(agents, np.int32), np.full(agents, 2**31 - 1, np.int32)),
        exact=on_grid,
        outline=_outline(rng, edges, side, on_grid) if edges else None,
    )


def unchanged(scene, rng):
    pass


def ties(scene, rng):
    """A few sources, each copied many times over, and fired in another order than their rows."""
    original = rng.integers(0, 4, len(scene.emitters.position))
    for name in ("position", "volume", "min_distance", "max_distance", "mode"):
        column = getattr(scene.emitters, name)
        column[:] = column[original]
    scene.noises.loudness[:] = scene.noises.loudness[original]
    rng.shuffle(scene.noises.serial)


def equally_loud(scene, rng):
    """Every source is at full volume everywhere, so walls and nearness decide."""
    scene.emitters.volume[:] = scene.noises.loudness[:] = 1
    scene.emitters.min_distance[:] = 4096
    scene.set_options(range=np.inf)


def _stand_upright(scene, rng):
    count = len(scene.walls.size)
    angle = np.zeros(count) if scene.exact else rng.uniform(-4, 4, count)
    cos, sin, zero = np.cos(angle), np.sin(angle), np.zeros_like(angle)
    scene.walls.rotation[:] = np.moveaxis([[cos, zero, sin], [zero, zero + 1, zero], [-sin, zero, cos]], -1, 0)


def upright_walls(scene, rng):
    """A leaf of walls that are taller than every ray, and others that end exactly where rays do. Half are upended."""
    walls = scene.walls
    _stand_upright(scene, rng)
    walls.rotation[::2, :, 1:] *= -1
    for position in (scene.agents.position, scene.emitters.position):
        position[:, 1] = rng.choice([0, 2], len(position))
    bottom, top = np.sort(rng.choice([-1, 0, 1, 2, 3], (2, len(walls.size))), axis=0)
    bottom[:16], top[:16] = -1, 3
    walls.position[:, 1], walls.size[:, 1] = (bottom + top) / 2, top - bottom


def floor_height(scene, rng):
    """Agents and sources lie exactly on a floor, and every wall rises from it."""
    walls = scene.walls
    scene.agents.position[:, 1] = scene.emitters.position[:, 1] = 0
    _stand_upright(scene, rng)
    walls.position[:, 1] = walls.size[:, 1] / 2
    walls.position[0], walls.size[0], walls.rotation[0] = (0, -1, 0), (2048, 2, 2048), np.eye(3)


def far_away(scene, rng):
    offset = rng.choice([-65536, -8192, 32768], 3)
    offset[0] = -abs(offset[0])
    for position in scene.places():
        position += offset[: position.shape[1]]


def tower(scene, rng):
    """Eight narrow storeys, with a slab under each."""
    for position in scene.places():
        position[:, ::2] /= 4
        position[:, 1] += 12 * rng.integers(0, 8, len(position))
    scene.walls.position[:8] = [(8, 12 * storey - 1, 8) for storey in range(8)]
    scene.walls.size[:8], scene.walls.rotation[:8] = (64, 1, 64), np.eye(3)


def outliers(scene, rng):
    """A few of everything lie a million studs out, where some still hear each other."""
    for position in filter(len, scene.places()):
        position[0, 0] += 1e6
        position[-1, -1] -= 1e6
    scene.agents.position[1, 1] += 1e6
    # This one stops falling above the threshold, so it is heard at any distance.
    scene.emitters.mode[1], scene.emitters.volume[1] = 0, 2
    scene.emitters.min_distance[1], scene.emitters.max_distance[1] = 10, 30


def one_spot(scene, rng):
    """All agents and half the sources are on one point."""
    scene.agents.position[:] = scene.emitters.position[::2] = scene.agents.position[0]
    scene.noises.loudness[::6] = 0
    scene.hearing.range[::3] = 0


def lone_rows(scene, rng):
    """One active row of everything, or none."""
    for table in (scene.emitters, scene.noises, scene.walls):
        table.active[:] = np.arange(len(table.active)) == rng.integers(-2, 8)
    equally_loud(scene, rng)


def broken_rows(scene, rng):
    """Inactive rows, and NaN or infinity wherever it has a meaning."""
    for table in (scene.agents, scene.emitters, scene.noises, scene.walls, scene.safe_areas):
        table.active[_some(rng, table.active, 0.15)] = False
    for position in scene.places():
        rows = np.flatnonzero(_some(rng, position, 0.15))
        position[rows, rng.integers(0, position.shape[1], len(rows))] = rng.choice([np.nan, np.inf, -np.inf], len(rows))
    numbers = [getattr(scene.emitters, name) for name in ("volume", "min_distance", "max_distance", "multiplier")]
    numbers += [getattr(scene.walls, name) for name in ("size", "rotation", "weight") if hasattr(scene.walls, name)]
    for column in (*numbers, scene.noises.loudness):
        column.flat[rng.choice(column.size, len(column) // 12)] = np.nan


def odd_sources(scene, rng):
    """Silent, negative and inside-out sources. At Threshold 0 it shows which are left out and which have faded."""
    emitters = scene.emitters
    for column, values in [
        (emitters.volume, [0, -1]),
        (emitters.multiplier, [0, -2, 0.5, 4]),
        (emitters.min_distance, [0, -4]),
        (emitters.max_distance, [0, -4]),
        (emitters.mode, [-1, 4, 99]),
        (scene.noises.loudness, [0, -1]),
    ]:
        rows = _some(rng, column, 0.2)
        column[rows] = rng.choice(values, rows.sum())
    scene.sounds.threshold[::2] = 0


def threshold_zero(scene, rng):
    """Short sounds, so that most agents hear only a tie at loudness 0."""
    scene.emitters.mode[:] = rng.integers(1, 4, len(scene.emitters.mode))
    scene.emitters.min_distance[:], scene.emitters.max_distance[:] = 1, 3
    scene.set_options(threshold=0)


def occlusion_zero(scene, rng):
    scene.set_options(occlusion=0)
    scene.sounds.threshold[::2] = 0


def per_agent_options(scene, rng):
    """Neighbours, who may share a SIMD register, differ in every option."""
    choices = {
        "threshold": [0, 2**-6, 2**-3, 0.5, np.inf],
        "range": [0, 4, 16, 64, np.inf],
        "min_strength": [0, 0, 0.25, 1],
        "occlusion": [0, 0.25, 0.5, 1] if scene.exact else [0, 0.3, 0.8, 0.99, 1],
        "occlusion_walls": [0, 1, 2, 8],
        "margin": [0, 0.5, 2, 8],
        "outline_margin": [0, 0.5, 2, 8],
    }
    scene.set_options(**{name: rng.choice(values, len(scene.agents.id)) for name, values in choices.items()})


def wall_weights(scene, rng):
    weights = [0, 1, 2] if scene.exact else [0, 0.1, 1 / 3, 0.5, 1, 2, 5000]
    for table in filter(None, (scene.walls, scene.outline)):
        table.weight[:] = rng.choice(weights, len(table.weight))


def bodies_and_parents(scene, rng):
    """Agents stand against their own bodies and carry sources, which sit deep inside their parents."""
    agents, emitters, walls = scene.agents, scene.emitters, scene.walls
    agents.id[:] = rng.permutation(len(agents.id)) * 3 - 6
    agents.id[agents.id < 0] = -1
    scene.hearing.hear_own[:] = _some(rng, agents.id, 0.5)
    carrier = rng.integers(0, len(agents.id), len(emitters.owner))
    carried = _some(rng, carrier, 0.5)
    emitters.owner[carried] = scene.noises.source[carried] = agents.id[carrier[carried]]
    emitters.position[carried] = agents.position[carrier[carried]] + 1
    if hasattr(walls, "owner"):
        third = len(walls.owner) // 3
        body = rng.integers(0, len(agents.id), third)
        walls.owner[:third], walls.position[:third], walls.size[:third] = agents.id[body], agents.position[body], 2
        walls.position[:third, 0] += 2
        child = rng.permutation(len(carrier))[:third]
        parent = third + np.arange(len(child))
        emitters.part[child], walls.position[parent], walls.size[parent] = parent, emitters.position[child], 4


def channels_and_focus(scene, rng):
    bits = np.array([0, 1, 2, 3, 1 << 31, 1 << 31 | 2, ALL_CHANNELS], np.uint32)
    for table in (scene.agents, scene.emitters, scene.noises):
        table.channels[:] = rng.choice(bits, len(table.channels))
    scene.emitters.owner[:] = scene.noises.source[:] = rng.integers(-1, 3, len(scene.emitters.owner))
    scene.agents.focus[:] = rng.choice([-1, -1, 0, 1, 2, 99], len(scene.agents.focus))


def masks_and_serials(scene, rng):
    scene.mask[:] = rng.random(scene.mask.shape) < 0.6
    agents, sources = scene.mask.shape
    base = 2**30  # Beyond the whole numbers of float32.
    scene.noises.serial[:] = base + rng.permutation(sources)
    first = base + rng.integers(-2, sources // 2, agents)
    scene.serials[0][:], scene.serials[1][:] = first, first + rng.integers(0, sources, agents)


def safe_areas(scene, rng):
    """Areas that hold many noises, on their surfaces too; one is switched off."""
    scene.safe_areas.size[:] = 4 if scene.exact else 30
    scene.safe_areas.active[0] = False


def everything(scene, rng):
    for change in (per_agent_options, wall_weights, bodies_and_parents, masks_and_serials, safe_areas, broken_rows):
        change(scene, rng)


def _reach_everybody(scene):
    scene.emitters.mode[:], scene.emitters.max_distance[:] = 0, 10_000
    scene.set_options(threshold=2.0**-12, range=4096)


def many_owners(scene, rng):
    """Most agents focus on an owner of a few sources, or of none, or of half of them."""
    sources = len(scene.emitters.owner)
    _reach_everybody(scene)
    owner = np.where(_some(rng, scene.emitters.owner, 0.5), 0, rng.integers(-1, sources // 5, sources) * 4096)
    scene.emitters.owner[:] = scene.noises.source[:] = np.maximum(owner, -1)
    focus = rng.integers(0, sources // 4, len(scene.agents.focus)) * 4096
    scene.agents.focus[:] = np.where(_some(rng, focus, 0.6), focus, rng.choice([-1, 0], len(focus)))
    for change in (wall_weights, masks_and_serials, broken_rows):
        change(scene, rng)


def stragglers(scene, rng):
    """All reach everybody, but one agent in five hears little, through its channels, threshold, mask or serials."""
    _reach_everybody(scene)
    kind = rng.integers(0, 25, len(scene.agents.id))
    scene.emitters.channels[:] = scene.noises.channels[:] = np.where(_some(rng, scene.noises.channels, 0.01), 3, 1)
    scene.agents.channels[:] = np.select([kind == 0, kind == 1], [2, 4], 1)
    scene.sounds.threshold[kind == 2], scene.hearing.range[kind == 2] = 0.5, 8
    scene.mask[kind == 3, 2:] = False
    scene.serials[0][kind == 4] = len(scene.noises.serial) - 2


_ANYWHERE = [
    unchanged,
    ties,
    equally_loud,
    far_away,
    one_spot,
    lone_rows,
    broken_rows,
    odd_sources,
    threshold_zero,
    occlusion_zero,
    per_agent_options,
    wall_weights,
    bodies_and_parents,
    channels_and_focus,
    masks_and_serials,
    safe_areas,
    everything,
    floor_height,
    upright_walls,
]
RECIPES = {f"town-{change.__name__}": (change, False) for change in (*_ANYWHERE, tower, outliers)}
RECIPES |= {f"lattice-{change.__name__}": (change, True) for change in _ANYWHERE}


CROWD_RECIPES = {f"town-{change.__name__}": (change, False) for change in (many_owners, stragglers)}


def recipes_for(layout):
    """The names of the recipes that make sense in a layout: floors and towers need a third dimension."""
    with_heights = (floor_height, upright_walls, tower)
    return [name for name in RECIPES if layout.kind == "boxes" or RECIPES[name][0] not in with_heights]


def add_losses(table, rng):
    """Walls that have a weight, a loss, both or neither. A few seal what they block."""
    table.loss_db = rng.choice(np.float32([0, 0, 0, 0.1, 1 / 3, 3, 3, 6, 6, 22, np.inf, np.nan]), len(table.weight))
    table.weight[_some(rng, table.weight, 0.4)] = 0


def make_scene(recipe, layout, seed=0):
    change, on_grid = (RECIPES | CROWD_RECIPES)[recipe]
    rng = np.random.default_rng([seed, *recipe.encode(), *layout[:3]])
    scene = _plain(rng, layout, on_grid)
    change(scene, rng)
    if layout.losses:
        add_losses(scene.outline or scene.walls, rng)
    return scene


def oracle_arguments(scene, sense):
    """The keyword arguments of `Oracle` for the sense named "sounds" or "hearing"."""
    shared = {"agents": scene.agents, "walls": scene.all_walls(), "mask": scene.mask, "exact": scene.exact}
    if sense == "sounds":
        return shared | {"sense": scene.sounds, "sources": scene.emitters}
    extras = {"safe_areas": scene.safe_areas, "serials": scene.serials}
    return shared | extras | {"sense": scene.hearing, "sources": scene.noises}
