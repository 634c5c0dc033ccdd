"""The reference's plans and its worlds with corners, on cases worked out on paper."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import reference as ref
from reference.plan import Buckets, Stop
from reference.solids import sides_of

OFF = 0.001 / math.sqrt(2)
WALL = ref.rectangle((0, -10), (0.2, 20))
AGENT, SOURCE = ref.Agent((4, 0, -3)), (-4, 0, -3)
OPTIONS = {"occlusion": 0.01, "wavelength": 0.68}
SOUNDS = ref.SoundsOptions(threshold=0, **OPTIONS)


def chain(*spots, **fields):
    return [ref.Edge(start, end, **fields) for start, end in pairwise(spots)]


def square(half, **fields):
    """A pillar, or for a negative `half` a room."""
    spots = [(-half, -half), (half, -half), (half, half), (-half, half), (-half, -half)]
    return chain(*(spots if half > 0 else spots[::-1]), **fields)


def corners(walls, through_doors=False, **keywords):
    return sorted(corner.spot for corner in ref.Plan(walls, **keywords).corners(through_doors))


def round_a_box(x, z):
    return [(sign * (x + OFF), other * (z + OFF)) for sign in (-1, 1) for other in (-1, 1)]


TIPS = [(-0.001, 0), (2.001, 0)]
TILTED = ((1, 0, 0), (0, 0.5**0.5, -(0.5**0.5)), (0, 0.5**0.5, 0.5**0.5))


@pytest.mark.parametrize(
    ("walls", "expected"),
    [
        pytest.param(square(1), round_a_box(1, 1), id="pillar"),
        pytest.param(square(-1), [], id="room"),
        pytest.param(chain((0, 0), (1, 0), (2, 0)), TIPS, id="free ends"),
        pytest.param(chain((0, 0), (2, 0), (0, 0)), TIPS, id="U-turns"),
        pytest.param([ref.rectangle((1, 0), (2, 0))], TIPS, id="no thickness"),
        pytest.param([ref.rectangle((1, 0), (0, 0)), ref.Edge((1, 1), (1, 1))], [], id="points"),
        pytest.param([ref.Edge((0, 0), (math.nan, 1)), ref.rectangle((0, 0), (1, 1), math.inf)], [], id="undefined"),
        pytest.param(square(1, weight=1e-7) + square(2, active=False), [], id="absent"),
        pytest.param([replace(WALL, owner=7)], [], id="body"),
        pytest.param([*square(1), ref.rectangle((0, 0), (4, 4))], round_a_box(2, 2), id="in a box"),
        pytest.param([*square(-1), ref.rectangle((0, 0), (4, 4))], [], id="outside a room"),
        pytest.param([*square(-1), ref.rectangle((5, 0), (1, 1), 0.3), *square(-9, outline=1)], [], id="two outlines"),
        pytest.param([ref.Box((0, 2, 0), (2, 2, 4))], round_a_box(1.05, 2.05), id="cut"),
        pytest.param([ref.Box((0, 3, 0), (2, 2, 4))], round_a_box(1.05, 2.05), id="cut at its bottom"),
        pytest.param([ref.Box((0, 1, 0), (2, 2, 4))], [], id="level with its top"),
        pytest.param([ref.Box((0, 3.01, 0), (2, 2, 4))], [], id="only its skin is cut"),
        pytest.param([ref.Box((0, 2, 0), (2, 2, 2), TILTED)], round_a_box(1.05, 1.05 * 2**0.5), id="tilted"),
    ],
)
def test_corners(walls, expected):
    np.testing.assert_allclose(corners(walls, height=2), expected, atol=1e-12)


def test_an_outline_with_a_free_end_buries_nothing():
    assert len(corners(square(2) + square(1))) == 4
    assert len(corners(square(2) + square(1) + chain((5, 0), (6, 0)))) == 10


def test_a_door_buries_nothing_and_has_corners_only_while_it_is_shut():
    door = replace(ref.rectangle((0, 0), (4, 4)), door=True)
    assert len(corners([*square(1), door])) == 8
    assert corners([*square(1), door], through_doors=True) == corners(square(1))
    for change in ({"weight": 0}, {"active": False}):
        assert corners([*square(1), replace(door, **change)]) == corners(square(1))


def test_doors_are_counted_once_where_their_edges_meet_and_not_against_an_end():
    plan = ref.Plan(chain((0, -1), (0, 0), (0, 1), door=True, weight=0.5))
    east, west, middle = Stop((1, 0)), Stop((-1, 0)), Stop((0, 0))
    assert plan.doors_crossed([east, west]) == plan.doors_crossed([east, middle, west]) == (0.5, 0)
    assert plan.doors_crossed([west, east]) == plan.doors_crossed([plan.end((1, 0), 1), west]) == (0, 0)


def test_buckets_hold_every_side_that_a_leg_touches():
    rng = np.random.default_rng(0)
    ends = (rng.uniform(-40, 40, (60, 1, 2)) + rng.normal(size=(60, 2, 2)) * 4).round().tolist()
    sides = [side for edge in ends for side in sides_of(ref.Edge(*edge), None)]
    buckets, touches = Buckets(sides), 0
    for start in (side.start for side in sides):
        for end in map(tuple, (rng.normal(size=(6, 2)) * [[5], [20], [20], [50], [50], [1e9]]).round().tolist()):
            touched = {side for side in sides if side.touches(start, end)}
            assert touched <= set(buckets.along(start, end))
            touches += len(touched)
    assert touches > 600


def test_a_sound_lists_its_corners_from_the_listener_on():
    [heard] = ref.hear_sounds(AGENT, [ref.Emitter(SOURCE, 1, 1)], SOUNDS, [WALL], ref.Plan([WALL]))
    np.testing.assert_allclose(heard.corners, [(0.1 + OFF, OFF), (-0.1 - OFF, OFF)], atol=1e-12)
    assert heard.apparent == pytest.approx((0.1 + OFF, 0, OFF))


def test_the_source_may_have_a_margin_of_its_own():
    """With a wide margin the source ignores the wall, and so needs only the corner on the listener's side."""
    for source_margin, count in [(None, 1), (0.001, 2)]:
        options = replace(SOUNDS, outline_margin=0.5, source_margin=source_margin)
        assert len(ref.way_round(ref.Plan([WALL]), AGENT.position, (-0.3, 0, -3), options).corners) == count


def test_a_wavelength_needs_a_plan_if_there_are_walls():
    assert ref.hear_sounds(AGENT, [ref.Emitter(SOURCE)], SOUNDS)
    with pytest.raises(ValueError, match="needs the walls' corners"):
        ref.hear_sounds(AGENT, [], SOUNDS, [WALL])
    with pytest.raises(ValueError, match="needs the walls' corners"):
        ref.hear_noises(AGENT, [], ref.HearingOptions(**OPTIONS), [WALL])
    with pytest.raises(ValueError, match="needs the height"):
        ref.Plan([ref.Box((0, 0, 0), (1, 1, 1))])


@pytest.mark.parametrize("option", [{"wavelength": -1}, {"wavelength": math.nan}, {"damping": 1.1}, {"damping": -0.1}])
def test_options_are_checked_and_are_not_the_luau_librarys(option):
    [name] = option
    with pytest.raises(ValueError, match=f"{name.title()} must be"):
        SOUNDS.configure(**option)
    with pytest.raises(ValueError, match="unknown option"):
        SOUNDS.configure_luau({name.title(): 1})


def test_world_remembers_and_forgets_where_it_seemed_to_come_from():
    signal = ref.Signal()
    senses = [ref.SoundsSense(SOUNDS), ref.HearingSense(ref.HearingOptions(range=1000, **OPTIONS), signal)]
    world = ref.World(senses, {"guard": AGENT}, walls={"door": replace(WALL, door=True)}, corners=True)
    board = world.blackboards["guard"]
    world.tick(0)

    def apparent_after(now, sounding=True):
        world.sounds = {"radio": ref.Sound(SOURCE)} if sounding else {}
        if sounding:
            signal.fire(SOURCE)
        world.tick(now)
        assert board.get("HeardSoundApparent") == board.get("HeardApparent")
        return board.get("HeardApparent")

    assert apparent_after(1) == apparent_after(6, sounding=False) == pytest.approx((0.1 + OFF, 0, OFF))
    assert board["HeardPosition"] == board["HeardSoundPosition"] == SOURCE
    assert apparent_after(7, sounding=False) is None
    world.walls["door"] = replace(world.walls["door"], active=False)
    assert apparent_after(8) == SOURCE
    for sense in senses:
        sense.configure(wavelength=0)
    assert apparent_after(9) is None
    assert board["HeardAt"] == board["HeardSoundAt"] == 9
