"""Holds the array API's answers to the reference's.

    oracle = Oracle(sense, agents, emitters, walls, rows=range(0, 100_000, 5_000))
    oracle.check(sense.perceive(agents, emitters, walls))

Arguments are the API's objects, or anything with the same fields. An oracle remembers the reference's answers, so one
serves every back end. float32 may decide a close call the other way, so a different answer is excused when it would be
right after moving each deciding quantity by `TOLERANCE`, and then only for a few agents. `exact=True` excuses nothing.

With a wavelength, `apparent` may be the first corner of any path that ties with the shortest. A path that is the
shortest only after a nudge, or that ties but passes other doors, is a close call like any other.
"""

import bisect
import functools
import itertools
import math
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

import reference as ref
from reference.geometry import Met, entered, sum_of
from reference.laws import reach
from reference.ways import way_by
from tests.support.close_ways import close_ways

TOLERANCE = 1e-4
SILENCE = {"mask": False, "index": -1, "loudness": 0, "distance": math.inf, "walls": 0, "strength": 0}


def described(walls, shapes):
    """Walls with the `shape` that each was given. The reference must not take the package's word for their planes."""
    return SimpleNamespace(**vars(walls) | {"shape": list(shapes)})


def _points(position):
    position = np.asarray(position, np.float64)
    return np.insert(position, 1, 0.0, axis=-1) if position.shape[-1] == 2 else position


def _id(value):
    return None if value < 0 else int(value)


def _per_row(value, count):
    return np.broadcast_to(np.asarray(value), count)


def _records(thing, make, *names):
    """A reference object for each row."""
    position = _points(thing.position)
    columns = {name: _per_row(getattr(thing, name), len(position)).tolist() for name in (*names, "active", "channels")}
    for name in columns.keys() & {"id", "focus", "owner", "part", "source"}:
        columns[name] = map(_id, columns[name])
    rows = zip(position.tolist(), *columns.values(), strict=True)
    return [make(point, **dict(zip(columns, values, strict=True))) for point, *values in rows]


def _nudges(shape, length=0.0):
    """Small moves, towards each corner of a cube, within which a geometric decision may go either way."""
    size = math.dist(shape.start, shape.end) if isinstance(shape, ref.Edge) else _diagonal(_size_of(shape))
    step = TOLERANCE * (length + size) / math.sqrt(3)
    # On a very long segment the full step would jump clean over the shape that it grazes.
    steps = [step] if step < size / 10 else step * np.logspace(0, -4, 9)
    return [np.zeros(3), *(step * np.array(way) for step in steps for way in itertools.product((-1, 1), repeat=3))]


def _size_of(shape):
    return shape.spacing if isinstance(shape, ref.Terrain) else shape.size


def _diagonal(size):
    return math.hypot(*filter(math.isfinite, size))


def _is_close(got, value, slack=0.0):
    return got == value or abs(got - value) <= 1e-5 * value + slack


def _assert_rare(excused, total):
    assert len(excused) <= max(1, total // 100), f"{len(excused)} of {total} needed an excuse: rows {excused[:20]}"


class _Shapes:
    """Walls, an outline or safe areas. Reference objects are made on demand, since a level may hold 200,000."""

    def __init__(self, shapes, first=0):
        self.first = first
        self.is_outline = hasattr(shapes, "start")
        names = ("start", "end", "position", "size", "rotation", "weight", "owner", "active", "loss_db")
        self.columns = {n: np.asarray(getattr(shapes, n)) for n in names if getattr(shapes, n, None) is not None}
        self.corners = getattr(shapes, "corners", None)
        if self.corners is not None:
            self.columns["door"] = np.asarray(self.corners.is_door)
        self.made, self.shapes = {}, getattr(shapes, "shape", None)
        assert isinstance(self.shapes, list | None), "walls that are not all boxes must be `described`"
        with np.errstate(invalid="ignore"):
            if self.is_outline:
                start, end = _points(shapes.start), _points(shapes.end)
                self.centre, size = (start + end) / 2, end - start
            elif shapes is None:
                self.centre = size = np.zeros((0, 3))
            else:
                self.centre, size = _points(shapes.position), _points(shapes.size)
        self.radius = 1.01 * np.linalg.norm(size, axis=-1) / 2
        for row, shape in enumerate(self.shapes or ()):
            self.radius[row] *= max(1, *(np.abs(piece).max() for piece in getattr(shape, "pieces", [1])))
        self.is_flat = self.is_outline or (shapes is not None and np.shape(shapes.size)[-1] == 2)
        self.axes = np.array([1.0, not self.is_flat, 1.0])

    def __len__(self):
        return len(self.centre)

    def __getitem__(self, row):
        if row not in self.made:
            self.made[row] = self._make(
                self.first + row, **{name: column[row].tolist() for name, column in self.columns.items()}
            )
        return self.made[row]

    def _make(self, row, weight=1.0, active=True, owner=-1, rotation=None, door=False, loss_db=0.0, **place):
        if self.is_outline:
            return ref.Edge(
                place["start"], place["end"], weight, active, id=row, door=door, outline=self.first, loss_db=loss_db
            )
        box = (ref.rectangle if self.is_flat else ref.Box)(
            place["position"], place["size"], *([] if rotation is None else [rotation])
        )
        if self.shapes and (shape := self.shapes[row - self.first]) != "box":
            shape = shape if isinstance(shape, str) else tuple(tuple(map(tuple, p.tolist())) for p in shape.pieces)
            box = ref.Shaped(box.position, box.size, box.rotation, shape=shape)
        return replace(box, weight=weight, owner=_id(owner), active=active, id=row, door=door, loss_db=loss_db)

    def near(self, listener, source):
        """All but those whose bounding sphere is well clear of the segment. This only saves the reference time."""
        with np.errstate(invalid="ignore"):
            offset, step = (self.centre - listener) * self.axes, np.subtract(source, listener) * self.axes
            along = np.minimum(np.maximum(offset @ step / (step @ step or 1), 0), 1)
            gap = np.sqrt(np.square(offset - along[:, None] * step) @ self.axes)
        clear = gap > self.radius + 10 * TOLERANCE * math.dist(listener, source)
        return [self[row] for row in np.flatnonzero(~clear).tolist()]


class _Ground:
    """Terrain, as a table of one wall. The reference is given only the values at its corners."""

    def __init__(self, terrain, first=0):
        field, self.corners = terrain.grid.field, terrain.corners
        self.columns = {name: np.asarray(values)[0].tolist() for name, values in terrain._merged({}).items()}
        corner = functools.cache(lambda *place: float(field.at_corners(*place)))
        self.wall = ref.Terrain(corner, field.cells.tolist(), id=first, **self.columns)

    def __len__(self):
        return 1

    def __getitem__(self, row):
        return [self.wall][row]

    def near(self, listener, source):
        return [self.wall]


class _Walls:
    """One table of walls, or several whose rows run on."""

    def __init__(self, walls):
        self.tables = []
        given = walls if isinstance(walls, tuple) else [walls]
        for table in [*given, *filter(None, (getattr(table, "terrain", None) for table in given))]:
            kind = _Ground if hasattr(table, "grid") else _Shapes
            self.tables.append(kind(table, first=sum(map(len, self.tables))))
        self.have_losses = any("loss_db" in table.columns for table in self.tables)

    def near(self, listener, source):
        return [wall for table in self.tables for wall in table.near(listener, source)]

    def plan(self):
        """The reference's plan of baked walls. It takes nothing from the bake but what was asked of it."""
        asked = self.tables[0].corners
        if asked is None:
            assert not any(self.tables), "a sense with a wavelength needs walls with corners"
            return ref.Plan([])
        height = None if asked.height is None else float(asked.height)
        return ref.Plan([table[row] for table in self.tables for row in range(len(table))], height, asked.storey)

    def count_range(self, listener, source, limit, **options):
        """The fewest and the most walls that the segment can be said to cross."""
        return tuple(min(met.walls, limit) for met in self.sums_range(listener, source, **options))

    def sums_range(self, listener, source, **options):
        """The sums over the walls that the segment surely crosses, and over those that it may."""
        sure, possible = [], []
        for wall in self.near(listener, source):
            nudges = _nudges(wall, math.dist(listener, source))
            segments = [((nudge + listener).tolist(), (nudge + source).tolist()) for nudge in nudges]
            crossings = [entered(*segment, [wall], **options) for segment in segments]
            sure += [wall] * all(crossings)
            possible += [wall] * any(crossings)
        return sum_of(sure), sum_of(possible)


class _SoundsLaw:
    result_fields = tuple(name for name in SILENCE if name != "strength")
    option_names = ("threshold",)
    options = ref.SoundsOptions

    def __init__(self, emitters):
        fields = ("volume", "min_distance", "max_distance", "mode", "owner", "multiplier", "part")
        self.sources = _records(emitters, ref.Emitter, *fields)

    def hear(self, agent, sources, options, walls=(), safe_areas=(), plan=None):
        return ref.hear_sounds(agent, sources, options, walls, plan)

    def is_judged(self, agent, source, options):
        return bool(self.hear(agent, [source], replace(options, threshold=0)))

    def open_air(self, source, distance):
        return source.open_air(distance)

    def passes(self, loudness, distance, options):
        return loudness >= options.threshold


class _HearingLaw:
    result_fields = tuple(SILENCE)
    option_names = ("range", "min_strength", "hear_own")
    options = ref.HearingOptions

    def __init__(self, noises):
        self.sources = _records(noises, ref.Noise, "loudness", "source")

    def hear(self, agent, sources, options, walls=(), safe_areas=(), plan=None):
        return ref.hear_noises(agent, sources, options, walls, safe_areas, plan)

    def is_judged(self, agent, source, options):
        return bool(self.hear(agent, [source], replace(options, range=math.inf, min_strength=0)))

    def open_air(self, source, distance):
        return source.loudness

    def passes(self, loudness, distance, options):
        strength = ref.strength(loudness, distance, options.range)
        return distance <= reach(loudness, options.range) and strength >= options.min_strength


@dataclass
class _Leeway:
    """What can be said of one way from a source to an agent, when every deciding quantity may move by the tolerance."""

    may_be_heard: bool
    must_be_heard: bool
    quietest: float
    loudest: float
    distance: float
    walls: tuple[float, float]
    way: ref.Way
    source: object  # Equal for sources and paths that are identical in all that decides how loud they are.
    level: float
    turn: tuple[int, int]  # The source's, and then the way's.

    def must_beat(self, other):
        if self.quietest > other.loudest * (1 + TOLERANCE):
            return True
        is_clear = self.walls == (0, 0) and self.way.loss_db == 0
        if self.turn[0] == other.turn[0] and is_clear and other.way.corners and not self.way.corners:
            return True  # Nothing beats the straight way through open air.
        same_walls = len({*self.walls, *other.walls}) == 1 and self.way.loss_db == other.way.loss_db
        if same_walls and self.source == other.source:
            return self.turn < other.turn
        # Two sources at full volume, or faded to nothing, tie in any precision, so the nearer has to win.
        steady = self.quietest == self.loudest == other.quietest == other.loudest
        tied = steady and (self.loudest == 0 or (same_walls and self.level == other.level))
        return tied and self.distance < other.distance * (1 - TOLERANCE)


def _must_beat(ways, other):
    """Whether one of a source's ways, whatever it turns out to be, is heard and beats `other`. None is silence."""
    return any(
        all(way and way.must_be_heard and (other is None or way.must_beat(other)) for way in possible)
        for possible in ways
    )


class Oracle:
    """The reference's view of one call to a sense. `rows` picks the agents to check; the default is all of them."""

    def __init__(
        self, sense, agents, sources, walls=None, *, mask=None, safe_areas=None, serials=None, rows=None, exact=False
    ):
        self.law = (_SoundsLaw if hasattr(sense, "threshold") else _HearingLaw)(sources)
        self.sources, self.walls, self.exact = self.law.sources, _Walls(walls), exact
        self.agents = _records(agents, ref.Agent, "id", "focus")
        count = len(self.agents)
        self.rows = list(map(int, range(count) if rows is None else rows))

        names = ("occlusion", "occlusion_walls", "margin", "outline_margin", *self.law.option_names)
        options = {name: _per_row(getattr(sense, name), count) for name in names}
        if np.any(np.asarray(getattr(sense, "wavelength", 0)) > 0):
            options |= {name: _per_row(getattr(sense, name), count) for name in ("wavelength", "damping")}
            # A source spreads once for all agents, so it cannot use the margin of each.
            if np.ndim(sense.outline_margin):
                options["source_margin"] = _per_row(np.float32(0.001), count)
        self.plan = self.walls.plan() if "wavelength" in options else None
        self.dimensions = np.shape(agents.position)[-1]
        options = {name: value.astype(bool if name == "hear_own" else float) for name, value in options.items()}
        self.options = {row: self.law.options(**{n: v[row].item() for n, v in options.items()}) for row in self.rows}

        self.mask = None if mask is None else np.asarray(mask)
        areas = _Shapes(safe_areas)
        self.safe_areas = [areas[row] for row in range(len(areas))]
        self.serials = None if serials is None else [_per_row(bound, count) for bound in serials]
        serial = getattr(sources, "serial", None)
        self.serial = np.arange(len(self.sources)) if serial is None else np.asarray(serial)
        self.turn = np.argsort(np.argsort(self.serial, kind="stable")).tolist()
        self._in_open_air, self._verdicts, self._ways = {}, {}, {}

    def ranked(self, row, k=math.inf):
        """The best `k` of the sources that the reference hears at an agent, as `reference.Heard`."""
        best = []
        for unblocked in self._candidates(row):
            # Walls and detours never make a source louder, so a large scene need not cast every ray.
            if len(best) >= k and self._rank(unblocked) > self._rank(best[k - 1]):
                break
            if heard := self._verdict(row, unblocked.index):
                bisect.insort(best, heard, key=self._rank)
        return best[: min(k, len(best))]

    def check(self, heard):
        """Assert that a result of `perceive` or `loudest` is right. Returns the rows that had to be excused."""
        shape = np.shape(heard.mask)
        assert shape[0] == len(self.agents)
        return self._check(heard, k=shape[1] if len(shape) == 2 else 1)

    def check_pairwise(self, heard):
        """The same, for a result of `pairwise`."""
        assert np.shape(heard.mask) == (len(self.agents), len(self.sources))
        return self._check(heard, k=None)

    def _rank(self, heard):
        *merit, index = heard.rank()
        return *merit, self.turn[index]

    def _is_offered(self, row, index):
        in_range = self.serials is None or self.serials[0][row] <= self.serial[index] < self.serials[1][row]
        return in_range and (self.mask is None or self.mask[row, index])

    def _candidates(self, row):
        if row not in self._in_open_air:
            heard = self.law.hear(self.agents[row], self.sources, self.options[row])
            self._in_open_air[row] = sorted((h for h in heard if self._is_offered(row, h.index)), key=self._rank)
        return self._in_open_air[row]

    def _verdict(self, row, index):
        if (row, index) not in self._verdicts:
            agent, source, options = self.agents[row], self.sources[index], self.options[row]
            muffles = options.occlusion < 1 or self.walls.have_losses
            walls = self.walls.near(agent.position, source.position) if muffles else ()
            heard = self.law.hear(agent, [source], options, walls, self.safe_areas, self.plan)
            self._verdicts[row, index] = replace(heard[0], index=index) if heard else None
        return self._verdicts[row, index]

    def _check(self, heard, k):
        arrays = {name: np.asarray(getattr(heard, name)) for name in self.law.result_fields}
        mask = arrays["mask"]
        for name, array in arrays.items():
            assert array.shape == mask.shape, f"{name} has shape {array.shape}"
            assert (array[~mask] == SILENCE[name]).all(), f"{name} is not {SILENCE[name]} where nothing is heard"
        assert ((arrays["index"][mask] >= 0) & (arrays["index"][mask] < len(self.sources))).all(), "index out of range"
        if k is None:
            assert (arrays["index"][mask] == np.nonzero(mask)[1]).all(), "a pair's index is not its column"
        elif k > 1:
            assert (mask[:, :-1] >= mask[:, 1:]).all(), "a silent place comes before one that is heard"

        apparent = self._apparent(heard, mask)

        excused = []
        for row in self.rows:
            entries = zip(*(np.atleast_1d(array[row]).tolist() for array in arrays.values()), strict=True)
            points = itertools.repeat(None) if apparent is None else apparent[row].reshape(-1, self.dimensions).tolist()
            got = [
                ref.Heard(*values, apparent=point)
                for (is_heard, *values), point in zip(entries, points, strict=False)
                if is_heard
            ]
            expected = self.ranked(row, k) if k is not None else sorted(self.ranked(row), key=lambda h: h.index)
            ways = [self._expected_way(row, entry) for entry in got]
            if [h.index for h in got] != [h.index for h in expected] or None in ways:
                fault = "nothing is excused in this scene" if self.exact else self._fault(row, got, k)
                assert not fault, (
                    f"agent {row}: {fault}\n{self._differences(row, got, expected, k)}\n{self.agents[row]}"
                )
                excused.append(row)
                ways = [way or self._leeway_of(row, entry).way for way, entry in zip(ways, got, strict=True)]
            for entry, way in zip(got, ways, strict=True):
                self._check_values(row, entry, way)
        _assert_rare(excused, len(self.rows))
        return excused

    def _apparent(self, heard, mask):
        if self.plan is None and getattr(heard, "apparent", None) is None:
            return None
        apparent = np.asarray(heard.apparent)
        assert apparent.shape == (*mask.shape, self.dimensions), f"apparent has shape {apparent.shape}"
        assert (apparent[~mask] == 0).all(), "apparent is not 0 where nothing is heard"
        return apparent

    def _expected_way(self, row, got):
        """The reference's way, if it is the one that `got` reports or ties with it."""
        verdict = self._verdict(row, got.index) if self._is_offered(row, got.index) else None
        if verdict is None or verdict.walls != got.walls:
            return None
        ends, options = (self.agents[row].position, self.sources[got.index].position), self.options[row]
        if not verdict.corners:
            way = ref.Way(verdict.distance, verdict.walls, verdict.apparent, loss_db=verdict.loss_db)
            return way if self._reports(row, got, way) else None
        way = way_by(*ends, verdict.corners, Met(verdict.walls, verdict.loss_db), options)
        if self._reports(row, got, way):
            return way
        ties = filter(None, itertools.chain(*self._ways_round(row, got.index, nudged=False)))
        is_tied = any(
            tie.walls == got.walls and tie.loss_db == way.loss_db and self._reports(row, got, tie) for tie in ties
        )
        return way if is_tied and _is_close(got.distance, way.distance) else None

    def _reports(self, row, got, way):
        """Whether `got` has the distance and the direction of this way."""
        if self.plan is not None and not _is_close(got.distance, way.distance):
            return False
        # A result does not list its losses, so its loudness must tell which were met.
        if self.walls.have_losses and not _is_close(got.loudness, *self._loudness(row, got, way)):
            return False
        if got.apparent is None:
            return True
        point = np.array(way.apparent)
        # A corner is rounded to float32, and its height is a share of the rise. A source's position is copied.
        rise = abs(self.agents[row].position[1] - self.sources[got.index].position[1])
        slack = 1e-6 + 2.0**-22 * np.abs(point) + [0, 1e-5 * rise, 0] if way.corners else np.zeros(3)
        axes = slice(None, None, 2 if self.dimensions == 2 else 1)
        return bool((np.abs(got.apparent - point[axes]) <= slack[axes]).all())

    def _differences(self, row, got, expected, k):
        if k is None:
            shared = {h.index for h in got if self._expected_way(row, h)}
            got, expected = ([h for h in side if h.index not in shared] for side in (got, expected))
        sources = [self.sources[index] for index in sorted({h.index for h in got + expected})[:4]]
        return f"     got {got}\nexpected {expected}\n{sources}\n{self.options[row]}"

    def _loudness(self, row, got, way):
        """What `got` should have by this way, and the error that is allowed however faint that is."""
        source, left = self.sources[got.index], replace(way, walls=got.walls).left
        floor = 1e-6 * self.law.open_air(source, 0.0) * left(1)
        return self.law.open_air(source, way.distance) * left(self.options[row].occlusion), floor

    def _check_values(self, row, got, way):
        source, options = self.sources[got.index], self.options[row]
        loudness, floor = self._loudness(row, got, way)
        wanted = [("distance", way.distance, 0.0), ("loudness", loudness, floor)]
        if got.strength is not None:
            wanted.append(("strength", ref.strength(loudness, way.distance, options.range), floor))
        for name, value, slack in wanted:
            close = _is_close(getattr(got, name), value, slack)
            assert close, f"agent {row}: {name} should be {value} in {got}\n{source}\n{self.agents[row]}\n{way}"

    def _fault(self, row, got, k):
        """Why rounding cannot account for this answer, or None if it can."""
        if len({heard.index for heard in got}) < len(got):
            return "a source is listed twice"
        listed = {}
        for heard in got:
            ways = self._leeways(row, heard.index)
            if not any(leeway and leeway.may_be_heard for leeway in itertools.chain(*ways)):
                return f"source {heard.index} cannot be heard"
            leeway = listed[heard.index] = self._leeway_of(row, heard)
            if leeway is None:
                wrong = "wall count" if self.plan is None else "wall count, distance or direction"
                return f"source {heard.index} has the wrong {wrong}"
            if _must_beat(ways, leeway):
                return f"source {heard.index} has a better way"
        pairs = itertools.combinations(listed.values(), 2)
        if k is not None and any(late.must_beat(early) for early, late in pairs):
            return "the order is wrong"
        is_full = len(got) == k
        weakest = min(leeway.quietest for leeway in listed.values()) if is_full else 0.0
        for rival in self._candidates(row):
            if rival.index in listed or rival.loudness < weakest:
                continue
            ways = self._leeways(row, rival.index)
            if any(_must_beat(ways, leeway) for leeway in (listed.values() if is_full else [None])):
                return f"source {rival.index} is missing"
        return None

    def _leeway_of(self, row, got):
        """Of the ways that may be heard and that `got` may be reporting, that of the nearest loudness."""
        fitting = [
            leeway
            for leeway in filter(None, itertools.chain(*self._leeways(row, got.index)))
            if leeway.may_be_heard and leeway.walls[0] <= got.walls <= leeway.walls[1]
            if self._reports(row, got, leeway.way)
        ]
        return min(fitting, key=lambda way: abs((way.quietest + way.loudest) / 2 - got.loudness), default=None)

    def _ways_round(self, row, index, *, nudged):
        """What the way round may be, and what the way through shut doors may be."""
        law, agent, source, options = self.law, self.agents[row], self.sources[index], self.options[row]
        if self.plan is None or options.wavelength == 0:
            return []
        if (row, index, nudged) not in self._ways:
            straight = math.dist(agent.position, source.position)

            def may_be_heard(detour):
                loudness = law.open_air(source, straight + detour) * ref.bend(
                    detour, options.wavelength, options.damping
                )
                return law.passes(loudness, straight + detour, options)

            # Only to save time: no path is looked for that is far too long to be heard.
            spare = next((1.25**power for power in range(40) if not may_be_heard(1.25 ** (power - 1))), math.inf)
            pair = self.plan, agent.position, source.position, options, getattr(source, "part", None)
            self._ways[row, index, nudged] = [
                close_ways(*pair, through_doors, straight + spare, nudged=nudged) for through_doors in (False, True)
            ]
        return self._ways[row, index, nudged]

    def _leeways(self, row, index):
        """For each of the three ways, a list of what it may turn out to be. None is that there is no such way."""
        law, agent, source, options = self.law, self.agents[row], self.sources[index], self.options[row]
        if not (self._is_offered(row, index) and law.is_judged(agent, source, options)):
            return []
        part = getattr(source, "part", None)
        margins = {"margin": options.margin, "outline_margin": options.outline_margin}
        limit = options.occlusion_walls if options.occlusion < 1 else 0
        sums = self.walls.sums_range(agent.position, source.position, owner=agent.id, part=part, **margins)
        crossed = tuple(min(met.walls, limit) for met in sums)
        safe = [[area.contains(nudge + source.position) for nudge in _nudges(area)] for area in self.safe_areas]
        straight = math.dist(agent.position, source.position)
        labels = vars(source).keys() & {"owner", "source", "part", "channels"}
        up, down = 1 + TOLERANCE, 1 - TOLERANCE

        def loudness(way, walls, stretch):
            detour = (way.distance - straight) * stretch
            share = ref.bend(detour, options.wavelength, options.damping) if way.corners else 1.0
            return law.open_air(source, way.distance * stretch) * replace(way, share=share, walls=walls).left(
                options.occlusion
            )

        def leeway(way, walls, number):
            quietest, loudest = loudness(way, walls[1], up), loudness(way, walls[0], down)
            return _Leeway(
                may_be_heard=law.passes(loudest * up, way.distance * down, options) and not any(map(all, safe)),
                must_be_heard=law.passes(quietest * down, way.distance * up, options) and not any(map(any, safe)),
                quietest=quietest,
                loudest=loudest,
                distance=way.distance,
                walls=walls,
                way=way,
                source=(replace(source, **dict.fromkeys(labels)), way.corners),
                level=law.open_air(source, 0.0),
                turn=(self.turn[index], number),
            )

        losses = {met.loss_db for met in sums}
        ways = [[leeway(ref.Way(straight, crossed[0], source.position, loss_db=each), crossed, 1) for each in losses]]
        for number, possible in enumerate(self._ways_round(row, index, nudged=True), 2):
            ways.append([way and leeway(way, (way.walls, way.walls), number) for way in possible])
        return ways


class WallOracle:
    """The reference's view of one call to `count_walls`, with the same arguments."""

    def __init__(self, listener, source, walls, margin=None, limit=math.inf, owner=-1, part=-1, *, exact=False):
        self.walls, self.exact = _Walls(walls), exact
        ends = _points(listener), _points(source)
        extras = *((1.0, 0.001) if margin is None else (margin, margin)), limit, owner, part
        self.shape = np.broadcast_shapes(*(end.shape[:-1] for end in ends), *map(np.shape, extras))
        columns = [np.broadcast_to(end, (*self.shape, 3)).reshape(-1, 3).tolist() for end in ends]
        columns += [np.broadcast_to(extra, self.shape).ravel().tolist() for extra in extras]
        self.rays = [
            (segment, {"margin": free, "outline_margin": thin, "limit": cap, "owner": _id(body), "part": _id(parent)})
            for *segment, free, thin, cap, body, parent in zip(*columns, strict=True)
        ]
        self.expected = [ref.count_walls(*ends, self.walls.near(*ends), **options) for ends, options in self.rays]

    def check(self, counts):
        """Assert that `counts` is right. Returns the segments, counted in row-major order, that had to be excused."""
        assert np.shape(counts) == self.shape
        counts = np.asarray(counts).ravel()
        # A sum above 16 has more digits than float32.
        excused = np.flatnonzero(counts != np.float32(self.expected)).tolist()
        for ray in excused:
            segment, options = self.rays[ray]
            fewest, most = self.walls.count_range(*segment, **options)
            close = not self.exact and np.float32(fewest) <= counts[ray] <= np.float32(most)
            assert close, f"segment {segment}, {options}: got {counts[ray]} walls, expected {self.expected[ray]}"
        _assert_rare(excused, len(self.rays))
        return excused
