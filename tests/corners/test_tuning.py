"""The smooth senses, `fit` and `place` with sound round corners, judged by the exact senses."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vluxy_jax as vx
from vluxy_jax.tuning import Problem, fit, pairing, place, placing, smooth
from vluxy_jax.tuning.smoothing import corners

A, DOOR = 400, 4
RNG = np.random.default_rng(0)
# A room with a shut door to the west, a screen, and a wall that weighs nothing.
BOXES = [
    ([10, 0], [1, 13]),
    ([5, 6], [11, 1]),
    ([5, -6], [11, 1]),
    ([0, 2], [1, 9]),
    ([0, -4], [1, 4], 0.3),
    ([-10, 6], [1, 20]),
    ([-5, -12], [6, 1], 0),
]
PLAIN = vx.Walls.create(*zip(*(box[:2] for box in BOXES), strict=True), weight=[(*box, 1)[2] for box in BOXES])
WALLS = PLAIN.with_corners(doors=[DOOR])
AGENTS = vx.Agents.create(RNG.uniform(-20, 20, (A, 2)))
PLACES = [[-6.0, 3.0], [6.0, 2.0]]
SOUNDS, NOISES = vx.Emitters.create(PLACES, 1, 2, 200, [0, 3]), vx.Noises.create(PLACES)
EACH = {"occlusion": 0.02, "wavelength": RNG.choice([0, 1, 3], A), "damping": RNG.choice([0, 0.9, 0.97], A)}
CASES = {
    "sounds": (vx.Sounds(threshold=np.full(A, 0.004), **EACH), SOUNDS, None),
    "hearing": (vx.Hearing(range=500, min_strength=0.002, **EACH), NOISES, 0.5),
}


@jax.jit
def answer_and_slopes(soft, agents, sources, walls):
    """The slopes are a dict for each of the four. Each is dear to compile, so they are few."""

    def total(options, *changes):
        scene = (
            table.update(**change) if change else table
            for table, change in zip((agents, sources, walls), changes, strict=True)
        )
        chances = replace(soft, sense=soft.sense.configure(**options)).pairwise(*scene)
        return chances.sum(), chances

    options = {name: getattr(soft.sense, name) for name in ("wavelength", "damping", "occlusion")}
    weight = {"weight": walls.weight} if soft.blur is None else {}
    at = options, {"position": agents.position}, {"position": sources.position}, weight
    slopes, chances = jax.grad(total, (0, 1, 2, 3), has_aux=True)(*at)
    return chances, slopes


def chances(sense, agents, sources, walls, temperature, blur):
    return np.asarray(answer_and_slopes(smooth(sense, temperature, blur), agents, sources, walls)[0], np.float64)


def hears(sense, agents, sounds):
    """By the exact sense, with the shapes that it is already compiled for."""
    options = {name: np.full(A, getattr(sense, name)) for name in ("threshold", "wavelength", "damping")}
    return np.asarray(sense.configure(**options).pairwise(agents, sounds, WALLS).mask).any(1)


def with_agents(*places):
    return AGENTS.update(position=np.resize(np.float32(places), (A, 2)))


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_cold_is_exact_by_every_way(case):
    sense, sources, blur = CASES[case]
    for weight in (0.3, 0):
        walls = WALLS.update(weight=np.where(np.arange(7) == DOOR, weight, WALLS.weight))
        exact = jax.device_get(sense.pairwise(AGENTS, sources, walls))
        is_bent = exact.mask & (exact.apparent != np.float32([PLACES])).any(2)
        assert (is_bent & (exact.walls == 0)).sum() > 20
        assert (is_bent & (exact.walls > 0)).any() == (weight > 0)
        assert_allclose(chances(sense, AGENTS, sources, walls, 1e-7, blur and 1e-7), exact.mask, atol=1e-3)


def test_the_ways_of_a_source_do_not_add_up():
    sense, sources, _ = CASES["sounds"]
    heard = jax.device_get(sense.pairwise(AGENTS, sources, WALLS))
    expected = heard.loudness / (heard.loudness + 0.004)
    assert_allclose(chances(sense, AGENTS, sources, WALLS, 1, None)[heard.mask], expected[heard.mask], rtol=1e-4)


@pytest.mark.parametrize("case", ["sounds", pytest.param("hearing", marks=pytest.mark.slow)])
def test_the_search_finds_the_best_way_of_the_best_source(case):
    sense, sources, blur = CASES[case]
    expected = chances(sense, AGENTS, sources, WALLS, 1, blur).max(1)
    with_a_spare = jax.tree.map(lambda column: column[np.array([0, 1, 1])], sources).update(active=[True, True, False])
    assert_allclose(smooth(sense, 1, blur, k=2).chance(AGENTS, with_a_spare, WALLS), expected, atol=1e-4)


def test_blur_makes_no_step_at_the_edge_of_a_shadow():
    sense, sources, blur = CASES["hearing"]
    sense = sense.configure(range=30, wavelength=np.ones(A), damping=np.ones(A))
    # The screen's end is at (-10.5, -4) and (-9.5, -4), so its shadow starts at (-13, -11).
    lit, hidden = chances(sense, with_agents([-12.99, -11], [-13.01, -11]), sources, WALLS, 1, blur)[:2, 0]
    assert lit == pytest.approx(1 / (1 + np.hypot(7, 14) / 30 + 0.002), abs=1e-3)
    assert hidden == pytest.approx(lit, abs=1e-3)


@pytest.mark.parametrize("case", CASES)
def test_gradients_match_finite_differences(case):
    sense, sources, blur = CASES[case]
    # Walls are so thick that the best ways are round corners, and through the door.
    sense = sense.configure(wavelength=np.full(A, 2.0), damping=np.full(A, 0.95), occlusion=1e-4)
    agents = with_agents([-15, 8], [-14, 12], [5, 10], [2, 4], [15, 1])
    scene = [sense, agents, sources, WALLS]
    _, slopes = jax.device_get(answer_and_slopes(smooth(sense, 2, blur), *scene[1:]))
    for holder, by_name in enumerate(slopes):
        for name, slope in by_name.items():
            along = slope * (np.arange(7) == DOOR if name == "weight" else 1)
            assert np.linalg.norm(along) > 0, name
            step, ends = 0.02 * along / np.square(along).sum(), []
            for way in (step, -step):
                changed, change = list(scene), {name: np.asarray(getattr(scene[holder], name)) + way}
                changed[holder] = (scene[holder].update if holder else sense.configure)(**change)
                ends.append(chances(*changed, 2, blur).sum())
            assert ends[0] - ends[1] == pytest.approx(0.04, rel=0.02), f"{type(scene[holder]).__name__}.{name}"


@pytest.mark.parametrize("case", CASES)
def test_traps_leave_gradients_finite(case):
    sense, sources, blur = CASES[case]
    corner = [-10.5 - 0.001 / np.sqrt(2), -4 - 0.001 / np.sqrt(2)]
    agents = with_agents(
        corner, [-10.5, -4], [-10.5, 3], [0, -4], PLACES[0], [np.nan, 0], [np.inf, 0], [1e30, 0], [-15, 8]
    )
    options = {"wavelength": np.resize([0, 1e-30, 1, 1e30, np.inf], A), "damping": np.resize([0, 1e-20, 0.5, 1], A)}
    for occlusion, places in [(0, PLACES), (0.5, [corner, [np.nan, 0]]), (1, [[-10.5, 0], [1e30, 0]])]:
        soft = smooth(sense.configure(occlusion=occlusion, **options), 0.1, blur)
        answer = answer_and_slopes(soft, agents, sources.update(position=places), WALLS)
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(answer))


TRUTH = vx.Sounds(threshold=0.012, occlusion=0.01, wavelength=3, damping=0.93)


@pytest.mark.slow
def test_fit_finds_the_wavelength_and_damping_of_a_sense_that_has_none():
    # Each label has its own threshold, so that both short detours and long ones are near the limit of hearing.
    truth = TRUTH.configure(threshold=np.geomspace(0.002, 0.1, A))
    heard = hears(truth, AGENTS, SOUNDS)
    result = fit(
        truth.configure(wavelength=0, damping=1), AGENTS, SOUNDS, WALLS, heard=heard, free=["wavelength", "damping"],
        hold_out=0, steps=60, progress=False,
    )  # fmt: skip
    assert result.agreement_before < 0.9
    assert result.agreement == 1
    assert result.values["wavelength"] == pytest.approx(3, rel=0.15)
    assert result.values["damping"] == pytest.approx(0.93, abs=0.01)
    assert result.warnings == ()


def test_kept_paths_give_the_smooth_sense_and_are_not_traced_again(monkeypatch):
    sense, sources, _ = CASES["sounds"]
    mask = np.arange(A)[:, None] % 2 == np.arange(2)[None]
    monkeypatch.setattr(pairing, "_PAIRS_AT_ONCE", 300)
    problem = Problem.create(sense, AGENTS, sources, WALLS, heard=np.ones(A), free=["weight"], mask=mask)
    monkeypatch.setattr(corners, "routes", None)
    params = problem.project({"weight": np.log(np.float32([0.1, 0.5, 1, 2, 0.7, 1, 3]))})
    walls = problem._tuned(params).walls
    # No wall opens or shuts.
    assert_allclose(walls.weight, [0.01, 0.4, 0.9, 1.9, 0.6, 0.9, 0], atol=1e-6)
    loss = jax.jit(problem.loss)(params, 1.0)
    monkeypatch.undo()
    expected = -np.log(0.05 + 0.9 * chances(sense, AGENTS, sources, walls, 1, None)[mask]).mean()
    assert loss == pytest.approx(expected, rel=1e-5)


def test_weights_are_free_of_the_bake_where_sound_goes_straight():
    problem = Problem.create(vx.Sounds(), AGENTS, SOUNDS, WALLS, heard=np.ones(A), free=["weight"])
    walls = problem._tuned({"weight": np.log(np.float32([0.1, 1, 1, 1, 1, 1, 1.1]))}).walls
    assert_allclose(np.asarray(walls.weight)[[0, -1]], [0, 1], atol=1e-6)
    assert walls.corners is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"free": ["size"]}, "cannot fit 'size' here"),
        ({"free": ["weight"], "bounds": {"weight": (0, 5)}}, "the weight of wall 0 needs a low above 0"),
        ({"free": ["damping"], "sense": vx.Sounds()}, "damping does nothing without a wavelength"),
        ({"free": ["wavelength"], "sense": vx.Sounds(), "walls": PLAIN}, r"pass walls.with_corners\(\)"),
        ({"free": ["wavelength"], "walls": None}, "wavelength needs walls whose corners are baked"),
        ({"walls": PLAIN}, "no corners baked"),
    ],
)
def test_fit_refuses_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"sense": TRUTH, "agents": AGENTS, "sources": SOUNDS, "walls": WALLS, "heard": np.ones(A)} | change)


@pytest.mark.slow
def test_place_descends_along_ways_round_corners(monkeypatch):
    # With no spot but the one where the sound is, only the descent can help.
    monkeypatch.setattr(placing, "_open_spots", lambda *_: (np.float32([[-3, 3]]), np.ones(1, bool)))
    # The screen hides everyone from wherever the sound may go.
    agents = AGENTS.update(position=np.random.default_rng(1).uniform([-20, 0], [-11, 6], (A, 2)))
    sense = TRUTH.configure(occlusion=0, threshold=0.015)
    sounds = SOUNDS.update(position=[[-3, 3], [-3, 3]], active=[True, False])
    placed = place(sense, agents, sounds, WALLS, bounds=([-9.4, 0], [-2, 9]), steps=50, is_sample=False)
    reached = hears(sense, agents, placed.sources)
    assert_array_equal(placed.unreached, np.flatnonzero(~reached))
    assert placed.coverage_before == hears(sense, agents, sounds).mean()
    assert placed.coverage == reached.mean()
    nearer_the_end = hears(sense, agents, sounds.update(position=[[-6, 0.1], [0, 0]])).mean()
    assert placed.coverage >= nearer_the_end > placed.coverage_before + 0.1
