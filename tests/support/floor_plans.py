"""Seeded plans for sound round corners, and scenes to put on them.

Each bake has shapes of its own, and so costs a compilation. There are therefore few plans, with many scenes on each.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import shapely

import vluxy_jax as vx
from tests.support import recipes
from tests.support.folders import SHARED
from vluxy_jax.io.plans import PLAN_SUFFIXES, read_plan
from vluxy_jax.levels.areas import plan_from_area
from vluxy_jax.levels.grids import plan_from_grid

SIDE = 24
HEAVY = 3.0  # The weight of most walls. It is far above that of a door, so that the way through doors often wins.
BODIES = 3  # Agents 0, 1 and 2 have one, on plans of boxes.

_SUFFIXES = {*PLAN_SUFFIXES, ".h5"} - {".json"}
SHARED_FILES = tuple(sorted(path.name for path in SHARED.glob("plans/*") if path.suffix in _SUFFIXES))
SHARED_PLANS = SHARED_FILES or [pytest.param(None, marks=pytest.mark.skip(reason="../shared/plans is absent"))]


@cache
def shared_plan(name):
    path = SHARED / "plans" / name
    if path.suffix != ".h5":
        return read_plan(path, unit="m" if name == "turns.dxf" else None)  # It declares the wrong unit.
    with pytest.importorskip("h5py").File(path) as file:
        return plan_from_area(shapely.from_wkt(file.attrs["wkt_geometry"]))


def open_places(plan, rng, count, within=np.inf):
    """Points in the open, in the coordinates of the plan's outline, at most `within` from the first on each axis."""
    places = rng.uniform(plan.bounds[:2], plan.bounds[2:], (200 * count, 2))
    places = places[plan.is_open(places)]
    return plan.to_local(places[np.abs(places - places[0]).max(1) <= within][:count])


def _count(table):
    return len(table["start" if "start" in table else "position"])


@dataclass(eq=False)
class Floor:
    """Tables of walls, each as the arguments of `create`. Rows run on, and `doors` is a mask of them."""

    tables: list[dict]
    doors: np.ndarray
    places: object = None  # Is given a generator and a count, and returns that many positions.
    height: float | None = None
    storey: tuple[float, float] = (6, 10)
    regions: int = 1  # Rows of places go to each in turn, and a mask keeps each region to itself.

    @cached_property
    def baked(self):
        tables = tuple((vx.Outline if "start" in table else vx.Walls).create(**table) for table in self.tables)
        asked = {"doors": self.doors if self.doors.any() else None, "height": self.height, "storey": self.storey}
        return vx.with_corners(tables, **asked) if len(tables) > 1 else tables[0].with_corners(**asked)

    @cached_property
    def plain(self):
        """The same walls for an oracle, made without the package."""
        tables, first = [], 0
        for table in self.tables:
            count = _count(table)
            columns = {name: np.asarray(value, np.float32) for name, value in table.items()}
            for name, default in {"weight": 1.0, "owner": -1, "active": True}.items():
                columns[name] = np.broadcast_to(table.get(name, default), count)
            corners = SimpleNamespace(is_door=self.doors[first : first + count], height=self.height, storey=self.storey)
            tables.append(SimpleNamespace(**columns, corners=corners))
            first += count
        return tuple(tables)

    def with_doors(self, **columns):
        """The baked walls, with these values in the rows that are doors."""
        tables, first = [], 0
        for table in self.baked if len(self.tables) > 1 else [self.baked]:
            rows = slice(first, first := first + len(table.weight))
            changes = {name: (values[rows], getattr(table, name)) for name, values in columns.items()}
            changes = {name: both for name, both in changes.items() if both[1] is not None}
            if self.doors[rows].any():
                table = table.update(**{name: np.where(self.doors[rows], *both) for name, both in changes.items()})
            tables.append(table)
        return tuple(tables) if len(tables) > 1 else tables[0]


def outline_of(edges, weight=HEAVY, **fields):
    """The arguments of `Outline.create`."""
    edges = np.reshape(edges, (-1, 2, 2))
    return {"start": edges[:, 0], "end": edges[:, 1], "weight": weight, **fields}


def both_ways(segments):
    """Each segment and then its reverse: a door that counts from either side."""
    return [edge for start, end in segments for edge in ((start, end), (end, start))]


def _on_edges(rng, edges, count):
    """Rounding would choose the side of a slanted face, so there a point is a hair within the solid or without."""
    start, end = np.asarray(edges, float)[rng.integers(0, len(edges), count)].transpose(1, 0, 2)
    along = end - start
    hair = rng.choice([-2e-4, 2e-4], (count, 1)) * along.all(1, keepdims=True) / np.hypot(*along.T)[:, None]
    return start + rng.uniform(0.05, 0.95, (count, 1)) * along + hair * along[:, ::-1] * [1, -1]


def _mixed(rng, *kinds):
    """Each row from one of these arrays."""
    return np.stack(kinds)[rng.integers(0, len(kinds), len(kinds[0])), np.arange(len(kinds[0]))]


def _box_columns(rng, count, doors):
    """Bodies come first and doors last. Among the rest, one is inactive, one weighs nothing and two weigh otherwise."""
    weight = np.full(count, HEAVY)
    weight[BODIES : BODIES + 3] = 0, 0.5, 2
    rows = np.arange(count)
    owner = np.where(rows < BODIES, rows, -1)
    return {"weight": weight, "owner": owner, "active": rows != BODIES + 3}, rows >= count - doors


def rectangles(rng, offset=(0, 0), bodies=True):
    """Turned and overlapping, so that many corners are buried. One has no thickness."""
    count = 20
    size = rng.uniform([2, 0.2], [10, 2], (count, 2))
    size[BODIES + 4, 1] = 0
    columns, doors = _box_columns(rng, count, doors=5)
    if not bodies:
        columns["owner"] = -1
    position, angle = rng.uniform(0, SIDE, (count, 2)), rng.uniform(-4, 4, count)
    table = {"position": position + offset, "size": size, "rotation": angle, **columns}
    return Floor([table], doors, lambda rng, count: rng.uniform(-2, SIDE + 2, (count, 2)) + offset)


def far_rectangles(rng):
    """Here float32 is coarser than the clearance. With no bodies, every wall is on the plan."""
    return rectangles(rng, offset=(-65536, 32768), bodies=False)


def grid(rng, open_boundary=False):
    """Cells that meet at their corners, with doors across the gaps, and listeners on faces and lattice points."""
    cells = rng.random((10, 10)) < 0.27
    walls = plan_from_grid(cells, open_boundary, cell_size=2).edges
    # Each gap of one cell between two solid ones, along x and then along z. The boundary is taken to be solid.
    solid = np.pad(cells, 1, constant_values=not open_boundary)
    along_x = np.argwhere(solid[1:-1, :-2] & ~cells & solid[1:-1, 2:])[:, ::-1]
    along_z = np.argwhere(solid[:-2, 1:-1] & ~cells & solid[2:, 1:-1])[:, ::-1]
    doors = both_ways(2 * along_x[:, None] + [(0, 0.75), (2, 0.75)])
    doors += both_ways(2 * along_z[:, None] + [(1.25, 0), (1.25, 2)])
    edges = [*walls, *doors]

    def places(rng, count):
        anywhere = rng.uniform(-1, 21, (2, count, 2))
        return _mixed(rng, *anywhere, _on_edges(rng, walls, count), rng.integers(0, 21, (count, 2)))

    return Floor([outline_of(edges)], np.arange(len(edges)) >= len(walls), places)


def open_grid(rng):
    return grid(rng, open_boundary=True)


def triangles(rng, count):
    """A solid of overlapping triangles."""
    spots = rng.uniform(0, SIDE, (count, 1, 2)) + rng.uniform(-5, 5, (count, 3, 2))
    return shapely.union_all(shapely.polygons(spots))


def edges_round(solid):
    """The edges of a shapely solid, which is on their left."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(solid)))
    return [edge for ring in rings for edge in pairwise(ring.coords)]


def polygons(rng):
    """An open boundary, with a fence that has free ends, and points on faces and far outside."""
    walls = edges_round(triangles(rng, 9))
    fence = list(pairwise(rng.uniform(0, SIDE, 2) + rng.uniform(-4, 4, (4, 2))))
    doors = both_ways(rng.uniform(0, SIDE, (6, 1, 2)) + rng.uniform(-12, 12, (6, 2, 2)))
    edges = [*walls, *fence, *doors]

    def places(rng, count):
        near = rng.uniform(-2, SIDE + 2, (4, count, 2))
        return _mixed(
            rng, *near, _on_edges(rng, walls, count), rng.normal(size=(count, 2)) * rng.choice([50, 3000], (count, 1))
        )

    return Floor([outline_of(edges)], np.arange(len(edges)) >= len(edges) - len(doors), places)


def hall(rng):
    """A closed boundary round polygons, with no doors."""
    plan = plan_from_area(shapely.box(0, 0, SIDE, SIDE).difference(triangles(rng, 10)))
    edges = plan.edges

    def places(rng, count):
        return _mixed(rng, *rng.uniform(-1, SIDE + 1, (3, count, 2)), _on_edges(rng, edges, count))

    return Floor([outline_of(edges)], np.zeros(len(edges), bool), places)


def level(rng):
    """An outline, and boxes in 3D: upright or tilted, and above, below or across the height. Some ends are upstairs."""
    walls = edges_round(triangles(rng, 3))
    edges = [*both_ways(rng.uniform(0, SIDE, (1, 2, 2))), *walls]
    count = 22
    columns, doors = _box_columns(rng, count, doors=4)
    angle = rng.uniform(-4, 4, count)
    cos, sin, zero = np.cos(angle), np.sin(angle), np.zeros(count)
    rotation = np.moveaxis([[cos, zero, sin], [zero, zero + 1, zero], [-sin, zero, cos]], -1, 0)
    tilted = np.linalg.qr(rng.normal(size=(count, 3, 3)))[0]
    rotation[::3] = (tilted * np.linalg.det(tilted).round()[:, None, None])[::3]
    position = rng.uniform([0, 0, 0], [SIDE, 6, SIDE], (count, 3))
    size = rng.uniform([2, 2, 0.2], [9, 12, 2], (count, 3))
    boxes = {"position": position, "size": size, "rotation": rotation, **columns}

    def places(rng, count):
        return rng.uniform([-2, -0.5, -2], [SIDE + 2, 7.5, SIDE + 2], (count, 3))

    return Floor([outline_of(edges), boxes], np.concatenate([np.arange(len(edges)) < 2, doors]), places, 3.0, (3, 4))


def lossy_grid(rng):
    """Its walls have only a loss. Its doors have a weight, a loss or both."""
    floor = grid(rng)
    floor.tables[0] |= {"weight": 0, "loss_db": 35}
    return floor


FLOORS = {
    make.__name__: make for make in (rectangles, far_rectangles, grid, open_grid, polygons, hall, level, lossy_grid)
}


@cache
def make_floor(name, seed=0):
    return FLOORS[name](np.random.default_rng([seed, *name.encode()]))


@cache
def side_by_side(names):
    """Shared plans as one outline, in a row along x. The places on each are in a cluster."""
    plans = [shared_plan(name) for name in names]
    widths = np.array([plan.bounds[2] - plan.bounds[0] + 8 for plan in plans])
    middles = np.cumsum(widths) - widths / 2 - widths.sum() / 2
    offsets = [np.array([middle, 0]).round() for middle in middles]
    edges = np.concatenate([plan.to_local(plan.edges) + offset for plan, offset in zip(plans, offsets, strict=True)])

    def places(rng, count):
        each = [open_places(plan, rng, count // len(plans), within=40) for plan in plans]
        return (np.stack(each, 1) + offsets).reshape(-1, 2)

    return Floor([outline_of(edges)], np.zeros(len(edges), bool), places, regions=len(plans))


def per_agent_options(scene, rng):
    recipes.per_agent_options(scene, rng)
    count = len(scene.agents.id)
    scene.sounds.threshold[:] /= 16
    scene.hearing.range[:] *= 16
    scene.hearing.min_strength[:] /= 16
    scene.set_options(
        occlusion=rng.choice([0, 0.01, 0.01, 0.3, 1], count),
        wavelength=rng.choice([0, 0.05, 0.68, 2.4, np.inf], count),
        damping=rng.choice([0, 0.5, 0.9, 1, 1], count),
    )


def no_loss(scene, rng):
    """A detour costs nothing but its length, so sources at full volume tie, and the shorter way has to win."""
    recipes.equally_loud(scene, rng)
    scene.set_options(wavelength=np.inf, damping=1)


def wide_margin(scene, rng):
    scene.set_options(outline_margin=rng.choice([0.05, 0.7, 2.5]))


def loud_doors(scene, rng):
    """Walls let so much through that the three ways are close rivals."""
    scene.set_options(occlusion=0.6, wavelength=10, occlusion_walls=rng.choice([0, 1, 3, 8], len(scene.agents.id)))


def carried(scene, rng):
    sources = len(scene.emitters.owner)
    scene.emitters.owner[:] = scene.noises.source[:] = rng.integers(-1, 4, sources)
    scene.hearing.hear_own[::2] = False


def safe_areas(scene, rng):
    scene.safe_areas.position[:] = scene.noises.position[: recipes.SAFE_AREAS]
    scene.safe_areas.size[:] = 6
    scene.safe_areas.active[0] = False


CHANGES = {
    change.__name__: change
    for change in (
        recipes.unchanged,
        per_agent_options,
        wide_margin,
        loud_doors,
        no_loss,
        carried,
        safe_areas,
        recipes.ties,
        recipes.one_spot,
        recipes.broken_rows,
        recipes.odd_sources,
        recipes.threshold_zero,
        recipes.occlusion_zero,
        recipes.channels_and_focus,
        recipes.masks_and_serials,
    )
}


def _parent(scene, floor, rng):
    """Puts a third of the sounds in walls, as their parts."""
    first = 0
    for table in floor.tables:
        centre = table["position"] if "size" in table else (table["start"] + table["end"]) / 2
        if centre.shape[1] == scene.emitters.position.shape[1]:
            children = np.flatnonzero(rng.random(len(scene.emitters.part)) < 1 / 3)
            parents = rng.integers(0, len(centre), len(children))
            scene.emitters.part[children] = first + parents
            scene.emitters.position[children] = centre[parents] + rng.uniform(-0.1, 0.1, centre[parents].shape)
        first += len(centre)


def make_scene(floor, change, agents, sources, seed=0):
    """A `recipes.Scene` among the floor's baked walls, with each door open or shut at random."""
    rng = np.random.default_rng([seed, *change.encode()])
    places = floor.places(rng, agents + sources)
    layout = recipes.Layout(agents, sources, 1, "boxes" if places.shape[1] == 3 else "rectangles")
    scene = recipes.make_scene("town-unchanged", layout, rng.integers(2**31))
    scene.agents.position[:], scene.emitters.position[:] = places[:agents], places[agents:]
    scene.safe_areas.active[:] = False
    for sense in (scene.sounds, scene.hearing):
        sense.wavelength, sense.damping = np.zeros((2, agents), np.float32)
    scene.set_options(occlusion=0.2, occlusion_walls=4, threshold=0.004, range=300)
    scene.set_options(wavelength=rng.choice([0.68, 2.4]), damping=rng.choice([0.95, 1]))
    if floor.doors.any():
        _parent(scene, floor, rng)
    CHANGES[change](scene, rng)
    scene.mask &= np.arange(agents)[:, None] % floor.regions == np.arange(sources) % floor.regions

    # The two edges of a door open together, but each has a weight of its own.
    is_edge = np.concatenate([np.full(_count(table), "start" in table) for table in floor.tables])
    state = rng.choice(["shut", "shut", "shut", "weightless", "inactive"], len(is_edge))
    paired = np.flatnonzero(floor.doors & is_edge)
    state[paired[1::2]] = state[paired[::2]]
    weight = np.where(state == "weightless", 0, rng.choice([0.125, 0.25, 1 / 3, 0.5, 2], len(state)))
    loss_db = np.where(state == "weightless", 0, rng.choice([0, 1 / 3, 3, 22], len(state)))
    if any("loss_db" in table for table in floor.tables):
        has_losses = np.concatenate([np.full(_count(table), "loss_db" in table) for table in floor.tables])
        weight[has_losses & (loss_db > 1)] = 0
    scene.walls = floor.with_doors(weight=weight, loss_db=loss_db, active=state != "inactive")
    return scene
