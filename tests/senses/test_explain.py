import jax
import numpy as np
import pytest

import vluxy_jax as vx


def reasons(verdicts):
    return [verdict.reason for verdict in verdicts]


@pytest.mark.parametrize("backend", ["auto", "xla"])
def test_a_verdict_has_the_numbers_and_the_walls_by_name(backend):
    walls = vx.Walls.create(
        [[30, 0, 0], [10, 0, 0], [20, 50, 0], [40, 0, 0], [5, 0, 0], [15, 0, 0]],
        [4, 9, 9],
        weight=[1, 0.5, 1, 1, 1, 0],
        owner=[-1, -1, -1, -1, 0, -1],
    )
    radio = vx.Emitters.create([[40, 0, 0]], volume=0.8, multiplier=2, part=3)
    names = ["far", "curtain", "above", "cabinet", "body", "open door"]
    sense = vx.Sounds(occlusion=0.25, backend=backend)
    [[verdict]] = sense.explain(vx.Agents.create([[0, 0, 0]]), radio, walls, names=["radio"], wall_names=names)
    assert (verdict.name, verdict.crossed, verdict.crossed_names) == ("radio", (1, 0), ("curtain", "far"))
    numbers = verdict.distance, verdict.volume, verdict.roll_off, verdict.multiplier, verdict.walls, verdict.loudness
    assert numbers == pytest.approx((40, 0.8, 0.25, 2, 1.5, 0.05))


def test_each_reason_for_a_sound():
    cases = [
        ("heard", {"position": [0, 8]}),
        ("later", {"position": [0, -8]}),
        ("farther", {"position": [0, 9]}),
        ("quieter", {"position": [0, 20]}),
        ("faint", {"position": [0, 101]}),
        ("walls", {"position": [60, 0]}),
        ("inactive", {"active": False}),
        ("inactive", {"volume": 0}),
        ("inactive", {"position": [np.nan, 0]}),
        ("own", {"owner": 0}),
        ("channels", {"channels": 2}),
        ("channels", {"channels": 0}),
        ("masked", {}),
    ]
    plain = {"position": [1, 0], "active": True, "volume": 0.5, "owner": -1, "channels": 1}
    emitters = vx.Emitters.create(**{key: [(plain | case)[key] for _, case in cases] for key in plain})
    agents = vx.Agents.create(np.zeros((3, 2)), channels=1, active=[True, False, True], focus=[-1, -1, 7])
    mask = np.tile(np.arange(len(cases)) < len(cases) - 1, (3, 1))
    walls = vx.Walls.create([[30, 0]], [1, 9])
    first, asleep, focused = vx.Sounds(occlusion=0.5).explain(agents, emitters, walls, mask=mask)
    assert reasons(first) == [reason for reason, _ in cases]
    assert set(reasons(asleep)) == {"not listening"}
    assert focused[0].reason == "focus"
    assert first[6].distance == 1
    assert "0.04167 is under Threshold 0.05" in first[5].why


def test_each_reason_for_a_noise():
    position = [[0, 5], [0, -5], [0, 31], [20, 0], [0, 28], [-9, 0], [0, 1], [0, 1]]
    noises = vx.Noises.create(position, source=[-1] * 7 + [0], serial=[11, 10, 12, 13, 14, 15, 9, 16])
    sense = vx.Hearing(occlusion=0.5, min_strength=0.1, hear_own=False)
    [verdicts] = sense.explain(
        vx.Agents.create([[0, 0]]),
        noises,
        vx.Walls.create([[10, 0]], [1, 9]),
        safe_areas=vx.SafeAreas.create([[-9, 0]], 2),
        serials=(10, 20),
    )
    assert reasons(verdicts) == ["later", "heard", "faint", "walls", "faint", "safe area", "serials", "own"]
    assert "carries 15, and is 20 away" in verdicts[3].why
    assert "MinStrength" in verdicts[4].why
    assert verdicts[1].roll_off == pytest.approx(5 / 6)


def test_verdicts_agree_with_the_sense_and_with_count_walls():
    random = np.random.default_rng(3)
    listeners, sources = random.uniform(-60, 60, (12, 3)), random.uniform(-60, 60, (9, 3))
    rotation = np.linalg.qr(random.normal(size=(90, 3, 3)))[0]
    walls = vx.Walls.create(random.uniform(-60, 60, (90, 3)), random.uniform(1, 35, (90, 3)), rotation)
    scene = vx.Agents.create(listeners), vx.Emitters.create(sources, volume=1), walls
    sense = vx.Sounds(occlusion=0.7, occlusion_walls=2)
    table = sense.explain(*scene)
    pairs = sense.pairwise(*scene)

    def field(read):
        return np.array([[read(verdict) for verdict in row] for row in table])

    counts = np.asarray(vx.count_walls(listeners[:, None], sources[None], walls))
    assert counts.max() > 2
    np.testing.assert_array_equal(field(lambda verdict: len(verdict.crossed)), counts)
    np.testing.assert_array_equal(field(lambda verdict: verdict.walls), np.minimum(counts, 2))
    np.testing.assert_array_equal(field(lambda verdict: verdict.reason in ("heard", "quieter")), pairs.mask)
    np.testing.assert_allclose(field(lambda verdict: verdict.loudness) * pairs.mask, pairs.loudness, rtol=1e-5)


def test_ignored_walls_are_still_named_nearest_first():
    # The long wall's centre is the farther, but the ray meets it first.
    walls = vx.Walls.create([[20, 0], [40, 30]], [[1, 9], [100, 1]], rotation=[0, np.pi / 4])
    [[verdict]] = vx.Sounds().explain(vx.Agents.create([[0, 0]]), vx.Emitters.create([[50, 0]]), walls)
    assert (verdict.reason, verdict.walls, verdict.crossed_names) == ("heard", 0, ("wall 1", "wall 0"))


def test_the_edges_of_an_outline():
    outline = vx.Outline.create([[20, 5], [10, 5], [15, -5]], [[20, -5], [10, -5], [15, 5]])
    [[verdict]] = vx.Sounds(occlusion=0.9).explain(vx.Agents.create([[0, 0]]), vx.Emitters.create([[30, 0]]), outline)
    assert (verdict.walls, verdict.crossed_names) == (2, ("edge 1", "edge 0"))


def test_nothing_to_explain_and_misuse():
    agents, emitters = vx.Agents.create([[0, 0, 0]]), vx.Emitters.create([[1, 0, 0]])
    assert vx.Sounds().explain(agents, vx.Emitters.create([])) == [[]]
    assert vx.Sounds().explain(vx.Agents.create([]), emitters) == []
    with pytest.raises(ValueError, match="names must have 1 entries"):
        vx.Sounds().explain(agents, emitters, names=["a", "b"])
    with pytest.raises(TypeError, match="cannot run under jit"):
        jax.jit(vx.Sounds().explain)(agents, emitters)
