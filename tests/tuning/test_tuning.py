"""`fit`, `place` and `vluxy tune`, judged by the exact senses."""

import json

import jax
import numpy as np
import optax
import pytest

import vluxy_jax as vx
from vluxy_jax.cli import main
from vluxy_jax.cli.shared import decibels
from vluxy_jax.tuning import Problem, fit, goals, pairing, place
from vluxy_jax.tuning.cautions import cautions

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quick_descents")]

RNG = np.random.default_rng(0)
AGENTS = vx.Agents.create(RNG.uniform(-60, 60, (1500, 2)))
WALLS = vx.Walls.create([[12, 0], [0, -15]], [[1, 70], [60, 1]])
SOUND = vx.Emitters.create([[0, 0]])
TRUTH = vx.Sounds(threshold=0.1, occlusion=0.6)


def labels(sense, sources, walls=WALLS, agents=AGENTS, **filters):
    return np.asarray(sense.perceive(agents, sources, walls, **filters).mask)


def test_fit_sees_through_wrong_labels_and_lists_them(capsys):
    flipped = np.random.default_rng(1).random(AGENTS.count) < 0.05
    heard = labels(TRUTH, SOUND) ^ flipped
    result = fit(vx.Sounds(threshold=1), AGENTS, SOUND, WALLS, heard=heard)
    assert result.values == pytest.approx({"threshold": 0.1, "occlusion": 0.6}, rel=0.02)
    wrong = labels(result.sense, SOUND) != heard
    np.testing.assert_array_equal(result.wrong, np.flatnonzero(wrong))
    assert np.mean(wrong == flipped) > 0.99
    assert len(result.held_out) == 300
    assert result.held_out_agreement == np.mean(~wrong[result.held_out])
    assert result.agreement_before == np.mean(~heard)
    assert result.warnings == ()
    assert "fit" in capsys.readouterr().err

    heard[result.held_out] ^= True
    assert fit(vx.Sounds(threshold=1), AGENTS, SOUND, WALLS, heard=heard, progress=False).values == result.values
    assert capsys.readouterr().err == ""


def test_bounds_hold_and_are_reported():
    result = fit(vx.Sounds(), AGENTS, SOUND, WALLS, heard=labels(TRUTH, SOUND), bounds={"threshold": (0.11, 0.3)})
    assert np.float32(0.11) <= result.sense.threshold < 0.115
    assert any("no lower limit to Threshold" in line for line in result.warnings)


def test_warns_of_what_labels_cannot_determine():
    sealed = fit(vx.Sounds(), AGENTS, SOUND, WALLS, heard=labels(TRUTH.configure(occlusion=0), SOUND))
    assert sealed.agreement > 0.99
    assert ["Occlusion, since no label needs anything" in line for line in sealed.warnings] == [True]
    assert "Every label says heard" in fit(TRUTH, AGENTS, SOUND, WALLS, heard=np.ones(1500), steps=0).warnings[0]
    noise = vx.Noises.create([[0, 0]])
    alike = fit(vx.Hearing(), AGENTS, noise, WALLS, heard=labels(vx.Hearing(range=50, occlusion=0.6), noise))
    assert alike.agreement > 0.99
    assert "Range cannot be told apart from MinStrength" in alike.warnings[0]


FAIR = np.exp(0.1)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ((0.08123, 0.5123), (0.08123, 0.5123)),
        ((0.05, 0.3), (5 / 90 * FAIR, 0.3)),
        ((0.13, 0.8), (5 / 40 / FAIR, 0.8)),
        ((0, 0.4), (5 / 90 * FAIR, 0.4)),
        ((0.07, 0.7), (0.07 * np.sqrt(5 / 45 * 0.7 * FAIR / 0.07), 0.7 / np.sqrt(5 / 45 * 0.7 * FAIR / 0.07))),
    ],
)
def test_a_dozen_labels_change_no_more_than_a_fair_margin_needs(start, expected):
    # The edge of hearing lies between 40 and 90 studs, and behind the wall between 20 and 45.
    agents = vx.Agents.create([[x, 0] for x in [-5, -20, -40, -90, -120, -200, 13, 15, 20, 45, 80, 150]])
    sense = vx.Sounds(threshold=start[0], occlusion=start[1])
    result = fit(sense, agents, SOUND, WALLS, heard=[1, 1, 1, 0, 0, 0] * 2)
    assert (result.agreement, result.held_out_agreement) == (1, None)
    for name, old, new in zip(("threshold", "occlusion"), start, expected, strict=True):
        assert result.values[name] == (np.float32(old) if new == old else pytest.approx(new, rel=0.005))


def test_a_dozen_labels_on_a_ridge_do_not_run_along_it():
    # All but one are behind the wall, where only Threshold / Occlusion matters. Those at 20 and 21 leave little room.
    agents = vx.Agents.create([[x, 0] for x in [-20, 13, 14, 15, 16, 20, 21, 50, 60, 70, 80, 90]])
    result = fit(vx.Sounds(threshold=0.1, occlusion=0.5), agents, SOUND, WALLS, heard=np.arange(12) < 6)
    assert result.values["threshold"] / result.values["occlusion"] == pytest.approx(5 / 20.5, rel=0.005)
    assert result.values["threshold"] * result.values["occlusion"] == pytest.approx(0.05, rel=0.01)
    assert "no lower limit to Occlusion if Threshold changes with it" in result.warnings[0]


def test_of_labels_that_contradict_each_other_those_met_at_the_start_are_kept():
    agents = vx.Agents.create([[-x, 0] for x in [11, 12, 13, 14, 15, 100, 130, 900, 901, 902, 903, 904]])
    result = fit(vx.Sounds(threshold=0.07), agents, SOUND, WALLS, heard=[1] * 5 + [0, 1] + [0] * 5)
    assert (result.wrong.tolist(), result.values["threshold"]) == ([6], np.float32(0.07))


@pytest.mark.parametrize("occlusion", [0.8, 0])
def test_an_option_that_no_label_bears_on_keeps_its_value(occlusion):
    agents = vx.Agents.create([[-10 * x, 0] for x in range(1, 13)])
    result = fit(vx.Sounds(occlusion=occlusion), agents, SOUND, WALLS, heard=np.arange(12) < 4)
    assert result.values["threshold"] == pytest.approx(5 / 50 * FAIR, rel=1e-3)
    assert result.values["occlusion"] == np.float32(occlusion)
    assert "Occlusion is not determined" in result.warnings[0]


def test_an_occlusion_at_its_bound_is_not_said_to_be_needless():
    # Heard through one wall and not through two: any Occlusion will do, with a Threshold to match, but 0 will not.
    agents, sense = vx.Agents.create([[20, 0], [20, -20]]), vx.Sounds(threshold=1e-4, occlusion=0.01)

    def warnings(**bounds):
        problem = Problem.create(sense, agents, SOUND, WALLS, heard=[True, False], bounds=bounds)
        return list(cautions(problem, problem.params, np.arange(2)))

    [warning] = warnings()
    assert "no lower limit to Occlusion if Threshold changes with it" in warning
    assert warnings(threshold=(1e-4, 1e-4)) == [
        "The labels set no lower limit to Occlusion: its bound, 0.01, fits them as well."
    ]


def test_options_in_decibels_keep_a_narrow_margin():
    def answers(sense):
        return np.array([0.09999, 0.10001]) * 1.0003 >= float(sense.threshold)

    assert decibels.as_flags(TRUTH.configure(threshold=0.10003), answers).startswith("--threshold-db 73.982 ")


def test_fits_multipliers_in_batches(monkeypatch):
    monkeypatch.setattr(goals, "_PAIRS_IN_A_STEP", 512)
    monkeypatch.setattr(pairing, "_PAIRS_AT_ONCE", 400)
    sounds = vx.Emitters.create([[0, 0], [20, 20], [-20, 5], [9, 9], [1, 1]], multiplier=[1, 1, 1, 1.5, 0])
    playing = (np.arange(1500) % 3)[:, None] == np.arange(5)
    heard = labels(TRUTH, sounds.update(multiplier=[0.5, 0.8, 1.4, 1, 0]), mask=playing)
    result = fit(TRUTH, AGENTS, sounds, WALLS, heard=heard, mask=playing, free="multiplier")
    np.testing.assert_allclose(result.sources.multiplier, [0.5, 0.8, 1.4, 1.5, 0], rtol=0.03)
    assert result.warnings == ("No label decides the multiplier of 2 of 5 rows: 3, 4.",)


def test_fits_wall_weights_and_a_position():
    heard = labels(TRUTH, SOUND, WALLS.update(weight=[0.4, 1.7]))
    result = fit(TRUTH, AGENTS, SOUND, WALLS, heard=heard, free=["weight"])
    np.testing.assert_allclose(result.walls.weight, [0.4, 1.7], atol=0.05)
    assert np.mean(labels(TRUTH, SOUND, result.walls) == heard) == result.agreement
    wall, astray = vx.Walls.create([[12, 0]], [[1, 70]]), SOUND.update(position=[[-20, 15]])
    result = fit(TRUTH, AGENTS, astray, wall, heard=labels(TRUTH, SOUND, wall), free="position", hold_out=0.8)
    np.testing.assert_allclose(result.sources.position, [[0, 0]], atol=0.5)


def test_a_large_fit_searches_for_each_label_s_source(monkeypatch):
    monkeypatch.setattr(vx.tuning.problem, "_MOST_PAIRS", 10_000)
    sounds = vx.Emitters.create(np.random.default_rng(2).uniform(-60, 60, (9, 2)), 0.2)
    heard = labels(TRUTH, sounds) ^ (np.random.default_rng(1).random(AGENTS.count) < 0.05)
    assert Problem.create(TRUTH, AGENTS, sounds, WALLS, heard=heard)._pairing is None
    result = fit(vx.Sounds(threshold=1), AGENTS, sounds, WALLS, heard=heard, steps=100, hold_out=0)
    assert result.values == pytest.approx({"threshold": 0.1, "occlusion": 0.6}, rel=0.05)


def test_fits_memory_to_within_a_tick():
    age = np.arange(1500) % 250 / 60
    heard = labels(TRUTH, SOUND, None) & (age <= 3.21)
    result = fit(TRUTH.configure(memory=30), AGENTS, SOUND, heard=heard, age=age, hold_out=0)
    assert result.agreement == 1
    assert result.sense.memory == pytest.approx(3.21, abs=1 / 60)


def test_a_problem_suits_any_optimiser():
    problem = Problem.create(vx.Sounds(), AGENTS, SOUND, WALLS, heard=labels(TRUTH, SOUND))
    adam = optax.adam(0.03)

    def step(_, state):
        change, moments = adam.update(jax.grad(problem.loss)(state[0], 0.05), state[1])
        return problem.project(optax.apply_updates(state[0], change)), moments

    sense, _, _ = problem.apply(jax.lax.fori_loop(0, 300, step, (problem.params, adam.init(problem.params)))[0])
    assert (sense.threshold, sense.occlusion) == pytest.approx((0.1, 0.6), rel=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"free": ["range"]}, "cannot fit 'range' here; choose from threshold"),
        ({"free": []}, "nothing is free"),
        ({"free": ["memory"]}, "give age"),
        ({"bounds": {"volume": (0, 1)}}, "'volume' is not free"),
        ({"bounds": {"occlusion": (0.5, 2)}}, "occlusion needs 0 <= low <= high <= 1"),
        ({"heard": [1, 0]}, r"heard must have shape \[1500\]"),
        ({"heard": np.full(1500, np.nan)}, "heard must be true or false, not nan"),
        ({"hold_out": 1}, "hold_out must be a share"),
        ({"steps": 2.5}, "steps must be a whole number"),
    ],
)
def test_fit_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(TRUTH, AGENTS, SOUND, WALLS, **{"heard": np.ones(1500)} | arguments)


@pytest.mark.parametrize("outline", [False, True])
def test_place_keeps_out_of_a_wall_that_would_be_the_best_spot(outline):
    turn = np.linspace(0, 2 * np.pi, AGENTS.count, endpoint=False)
    ring = vx.Agents.create(9 * np.stack([np.cos(turn), np.sin(turn)], 1))
    pillar, room = np.array([[-3, -3], [3, -3], [3, 3], [-3, 3]]), np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * 10
    spots = [[0, 0]] + [[90, 90]] * 3
    walls = vx.Walls.create([[0, 0], [50, 50]], 6)
    sense, sounds = vx.Sounds(threshold=0.5 / 9.6), vx.Emitters.create(spots, min_distance=1)
    if outline:
        walls = vx.Outline.create(np.vstack([pillar, room]), np.vstack([np.roll(pillar, -1, 0), np.roll(room, -1, 0)]))
        sense, sounds = vx.Hearing(range=9.6), vx.Noises.create(spots)
    result = place(sense, ring, sounds, walls, movable=np.arange(4) == 0, bounds=([-30, -30], [30, 30]))
    assert 3 <= np.abs(result.sources.position[0]).max() <= 10
    assert result.sources.position[1].tolist() == [90, 90]
    hears = labels(sense, result.sources, walls, ring)
    assert result.coverage == hears.mean() > 0.49  # from the pillar's face, 51.3% is the most
    np.testing.assert_array_equal(result.unreached, np.flatnonzero(~hears))


def test_place_improves_on_its_starts():
    task = vx.Sounds(threshold=5 / 35, occlusion=0.3), AGENTS, vx.Emitters.create([[200, 0]] * 4), WALLS
    result = place(*task)
    assert result.coverage > max(0.87, place(*task, steps=0).coverage)
    assert result.coverage_before == 0
    assert np.abs(result.sources.position).max() <= 60
    with pytest.raises(ValueError, match="no place within the bounds"):
        place(*task, bounds=([12, 0], [12, 5]))
    with pytest.raises(ValueError, match="0 sources can move"):
        place(*task, movable=False)


def test_place_beats_a_greedy_choice_on_fresh_points():
    sense, sounds = vx.Sounds(threshold=5 / 25, occlusion=0.3), vx.Emitters.create([[200, 0]] * 4)
    few = AGENTS.update(active=np.arange(AGENTS.count) < 150)
    points, fresh = np.asarray(AGENTS.position)[:150], AGENTS.update(active=~few.active)
    covers, chosen = np.asarray(sense.pairwise(few, vx.Emitters.create(points), WALLS).mask), []
    for _ in range(4):
        chosen.append(covers.sum(0).argmax())
        covers = covers[~covers[:, chosen[-1]]]
    plain = sounds.update(position=points[chosen])
    placed = place(sense, few, sounds, WALLS, steps=0).sources
    assert labels(sense, placed, agents=fresh).mean() > labels(sense, plain, agents=fresh).mean() + 0.01
    # Where the agents are all who matter, it is they who are reached.
    alone = place(sense, few, sounds, WALLS, steps=0, is_sample=False)
    assert alone.coverage >= labels(sense, plain, agents=few).sum() / 150


def test_place_sends_each_kind_of_sound_to_those_who_can_hear_it():
    is_west = np.asarray(AGENTS.position)[:, 0] < 0
    agents, sounds = (
        AGENTS.update(channels=np.where(is_west, 1, 2)),
        vx.Emitters.create([[200, 0]] * 4, channels=[2, 1, 1, 2]),
    )
    placed = place(vx.Sounds(threshold=5 / 25, occlusion=0.3), agents, sounds, WALLS, steps=0).sources
    assert (placed.position[:, 0] < 0).tolist() == [False, True, True, False]


@pytest.fixture
def tune(tmp_path, capsys):
    """Runs the command on a corridor with a wall across it at x = 110, and a dozen labels."""
    (tmp_path / "hall.wkt").write_text(
        "POLYGON ((0 0, 300 0, 300 60, 0 60, 0 0), (110 5, 111 5, 111 55, 110 55, 110 5))"
    )
    marks = zip([95, 80, 60, 10, 5, 2, 113, 115, 120, 145, 180, 250], (["yes"] * 3 + ["no"] * 3) * 2, strict=True)
    (tmp_path / "labels.csv").write_text("x;y;Heard\n" + "".join(f"{x};30;{mark}\n" for x, mark in marks))

    def run(*flags):
        status = main(["tune", str(tmp_path / "hall.wkt"), "--labels", str(tmp_path / "labels.csv"), *map(str, flags)])
        return status, *capsys.readouterr()

    return run


def test_tune_prints_agreement_luau_and_json(tune, tmp_path):
    status, out, _ = tune("--sound", "100,30", "-o", tmp_path / "maps.png")
    assert status == 0
    assert out.splitlines()[0] == "Agreement with 12 labels: 91.7% before, 100.0% after"
    assert out.splitlines()[1] == "Changed: Threshold from 0.05 to 0.0226, Occlusion from 1 to 0.921"
    assert out.splitlines()[-1] == "{ Threshold = 0.0226, Memory = 5, Occlusion = 0.921, OcclusionWalls = 3 }"
    assert "In dB: --threshold-db 61.06 --wall-loss-db 0.71" in out
    assert (tmp_path / "maps.png").read_bytes().startswith(b"\x89PNG")
    options = {"Threshold": 0.0226, "Memory": 5, "Occlusion": 0.921, "OcclusionWalls": 3}
    assert json.loads(tune("--sound", "100,30", "--json")[1]) == options


def test_tune_leaves_good_options_as_they_were_typed(tune):
    lines = tune("--sound", "100,30", "--threshold", 0.016789, "--occlusion", 0.54321)[1].splitlines()
    assert lines[1] == "Changed: nothing"
    assert lines[-1] == "{ Threshold = 0.016789, Memory = 5, Occlusion = 0.54321, OcclusionWalls = 3 }"


def test_check_lists_the_labels_that_are_not_met_and_fits_nothing(tune, tmp_path, monkeypatch):
    monkeypatch.setattr(vx.tuning, "fit", None)
    check = "--sound", "100,30", "--check", "--occlusion", 0.5, "--threshold"
    assert tune(*check, 0.0167) == (0, "Met 12 of 12 labels\n", "")
    status, out, err = tune(*check, 0.026, "--free", "threshold", "-o", tmp_path / "map.png")
    assert (status, out.splitlines()[1:]) == (1, [
        "Not met: line 4, at 60,30, must hear, but does not",
        "Not met: line 10, at 120,30, must hear, but does not",
        "Met 10 of 12 labels",
    ])  # fmt: skip
    assert "--free and --bound are ignored" in err
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    status, out, _ = tune(*check, 0.011, "--json")
    assert status == 1
    assert json.loads(out) == {"labels": 12, "not_met": [
        {"line": 5, "position": [10, 30], "heard": False},
        {"line": 11, "position": [145, 30], "heard": False},
    ]}  # fmt: skip


def test_tune_hearing_names_the_labels_that_cannot_be_met(tune):
    status, out, err = tune("--noise", "100,30", "--free", "Range", "--bound", "range=1,30", "--occlusion", 0.9)
    assert status == 0
    assert "Still wrong: line 4, at 60,30, must hear, but does not" in out
    assert "Occlusion = 0.9," in out
    assert "no upper limit to Range" in err


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ([], 1, "add a sound with --sound X,Y"),
        (["--sound", "1,1", "--free", "range"], 2, "cannot fit 'range'"),
        (["--sound", "1,1", "--bound", "occlusion=0.9,0.1"], 2, "low <= high"),
    ],
)
def test_tune_refuses(tune, flags, status, message):
    code, out, err = tune(*flags)
    assert (code, out) == (status, "")
    assert message in err
