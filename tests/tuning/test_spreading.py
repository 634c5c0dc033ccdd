"""An alert that spreads, judged by plain NumPy, and the fit of options to its steps."""

import numpy as np
import pytest

import vluxy_jax as vx
from benchmarks.workloads import spread_task
from vluxy_jax.tuning import Spread, fit_spread

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quick_descents")]

RNG = np.random.default_rng(0)
STEPS, PEOPLE = spread_task.STEPS, 600
POSITIONS = RNG.uniform([-25, 0], [115, 30], (PEOPLE, 2)) + RNG.normal(0, 0.4, (STEPS, PEOPLE, 2)).cumsum(0)
BOXES = np.array([[[40, -9], [41, 39]], [[80, -9], [81, 39]], [[0, 15], [115, 16]]], float)
WALLS = vx.Walls.create(BOXES.mean(1), BOXES[:, 1] - BOXES[:, 0])
ZONE = np.digitize(POSITIONS[0, :, 0], [40, 80])
ALARMS = np.array([[-24.0, 10], [900, 900]])
RANGES = np.array([6, 9, 7.0])


def spread(ranges=RANGES, occlusion=0.5, volume=0.5, positions=POSITIONS, **more):
    senses = vx.Hearing(range=ranges[ZONE], occlusion=occlusion), vx.Sounds(threshold=0.2, occlusion=occlusion)
    return Spread.create(positions, *senses, vx.Emitters.create(ALARMS, volume), WALLS, **more)


def test_the_simulation_is_exact():
    crowd = {"position": POSITIONS, "zone": ZONE, "alarm": ALARMS, "boxes": BOXES}
    values = {"Range": np.resize(RANGES, 64), "Occlusion": 0.5, "Threshold": 0.2, "Volume": np.full(2, 0.5)}
    expected = spread_task.simulate(crowd, values)
    assert len(np.unique(expected)) > 10
    np.testing.assert_array_equal(spread().run(), expected)


def test_late_alarms_and_silent_absent_or_alerted_people():
    first, late = np.asarray(spread().run()), np.arange(STEPS)[:, None].repeat(2, 1) >= 4
    assert spread(playing=late).run().min() == 4
    assert np.sum(spread(loudness=np.nan).run() < STEPS) < np.sum(first < STEPS) / 2
    absent = np.where(np.arange(STEPS)[:, None, None] < 7, np.nan, POSITIONS)
    assert spread(positions=absent).run().min() == 7
    by_word = np.asarray(spread(playing=False, alerted=np.arange(PEOPLE) == 3).run())
    assert np.flatnonzero(by_word == 0).tolist() == [3]
    assert (by_word == 1).any()


def test_fit_recovers_each_zone_s_range_from_noisy_steps():
    truth, luck = np.asarray(spread().run()), RNG.random(PEOPLE)
    first = np.clip(truth + (luck < 0.2) * RNG.choice([-1, 1], PEOPLE), 0, STEPS)
    first = np.where(luck > 0.9, -1, first)
    start = spread(np.full(3, 11.0), 0.7, 0.35)
    result = fit_spread(start, first, free=["range", "occlusion", "volume"], groups={"range": ZONE}, steps=120)
    np.testing.assert_allclose(result.values["range"], RANGES, rtol=0.03)
    np.testing.assert_allclose(result.values["volume"], [0.5, 0.35], rtol=0.03)
    assert result.spread.hearing.occlusion == result.spread.sounds.occlusion == pytest.approx(0.5, rel=0.05)
    tuned = np.asarray(result.spread.run())
    assert np.mean(tuned == truth) > 0.9
    assert result.agreement_before < 0.4 < result.agreement == np.mean((tuned == first)[first >= 0])
    assert result.warnings == ("No observed step depends on the volume of 1 of 2 rows: 1.",)


def test_fit_keeps_a_start_that_it_cannot_better():
    free = ["range", "occlusion", "volume"]
    result = fit_spread(spread(), spread().run(), free=free, groups={"range": ZONE}, steps=3)
    assert result.agreement == 1
    np.testing.assert_allclose(result.values["range"], RANGES, rtol=1e-5)


def test_fit_refuses_the_wrong_kind_of_thing():
    with pytest.raises(TypeError, match="not a mask of who was"):
        fit_spread(spread(), ZONE > 0)
    with pytest.raises(TypeError, match="groups must be a dict"):
        fit_spread(spread(), np.zeros(PEOPLE), groups=ZONE)
    with pytest.raises(TypeError, match="bounds must be a dict"):
        fit_spread(spread(), np.zeros(PEOPLE), bounds=(1, 20))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"free": ["memory"]}, "cannot fit 'memory' here; choose from threshold, range"),
        ({"free": []}, "nothing is free"),
        ({"free": ["damping"]}, "needs senses that have a wavelength"),
        ({"groups": {"volume": 0}}, "groups: 'volume' is not free"),
        ({"groups": {"range": ZONE - 1}}, "groups: range must be zero or more"),
        ({"groups": {"range": [0, 1]}}, r"groups: range must be a scalar or have shape \[600\]"),
        ({"bounds": {"range": (9, 1)}}, "low <= high"),
        ({"first": [1, 2]}, r"first must have shape \[600\]"),
        ({"first": np.full(PEOPLE, 2.5)}, "first must be a step from 0 to 29, 30 for never or -1 for unknown"),
        ({"first": np.full(PEOPLE, -1)}, "-1 for everyone"),
        ({"spread": Spread.create(POSITIONS, vx.Hearing())}, "needs alarms, or people who are alerted"),
    ],
)
def test_fit_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit_spread(**{"spread": spread(), "first": np.zeros(PEOPLE)} | arguments)


def test_create_refuses():
    with pytest.raises(ValueError, match=r"positions must have shape \[steps, people, 3\]"):
        Spread.create(POSITIONS[0], vx.Hearing())
    with pytest.raises(TypeError, match=r"hearing must be vx\.Hearing"):
        Spread.create(POSITIONS, vx.Sounds())
    with pytest.raises(TypeError, match="alarms are heard by sounds"):
        Spread.create(POSITIONS, vx.Hearing(), alarms=vx.Emitters.create(ALARMS))
