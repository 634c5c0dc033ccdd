"""Bad shapes and bad options get a message that names the argument and the cause."""

import json
import pickle

import jax
import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.folders import TESTS

PURE = json.loads((TESTS / "traces" / "pure.json").read_text())
THREE = np.zeros((3, 3))
AGENTS, EMITTERS, NOISES = vx.Agents.create(THREE), vx.Emitters.create(THREE), vx.Noises.create(THREE)
WALLS = vx.Walls.create(THREE, 1)

MISTAKES = {
    r"Agents: position must have shape \[N, 3\] or \[N, 2\], not \[3\]": lambda: vx.Agents.create([1, 2, 3]),
    "Agents: position .* use jax.vmap": lambda: vx.Agents.create(np.zeros((2, 5, 3))),
    "Agents: position must be a regular array": lambda: vx.Agents.create([[1, 2, 3], [1]]),
    "Agents: position must hold numbers": lambda: vx.Agents.create([["1", "2", "3"]]),
    "Agents: id must hold integers": lambda: vx.Agents.create(THREE, id=0.5),
    "Agents: id must fit in 32 bits": lambda: vx.Agents.create(THREE, id=2**40),
    r"Emitters: volume must be a scalar or have shape \[3\], not \[2\]": lambda: vx.Emitters.create(THREE, [1, 2]),
    "Noises: kind must hold numbers": lambda: vx.Noises.create(THREE, kind="step"),
    "Walls: size must be zero or more, not -1": lambda: vx.Walls.create(THREE, (1, -1, 1)),
    r"Walls: size must have shape \[3\] or have shape \[3, 3\]": lambda: vx.Walls.create(THREE, (1, 1)),
    "Walls: weight must be zero or more": lambda: WALLS.update(weight=-1),
    "Walls: rotation 0 must have perpendicular columns": lambda: vx.Walls.create(THREE, 1, 2 * np.eye(3)),
    r"Walls: rotation must have shape \[3, 3\]": lambda: vx.Walls.create(np.zeros((2, 3)), 1, [0.5, 0.5]),
    "Walls: rotation must be a matrix": lambda: vx.Walls.create(THREE, 1, 0),
    "Emitters: active must be a mask of true and false, not 2": lambda: EMITTERS.update(active=[0, 1, 2]),
    "clear: which must be a mask": lambda: vx.Sounds().init(AGENTS).clear([1]),
    "Sounds: Threshold must be a regular array": lambda: vx.Sounds(threshold=[1, [2]]),
    "dt must be zero or more, not nan": lambda: vx.Sounds().tick(vx.Sounds().init(AGENTS), AGENTS, EMITTERS, dt=np.nan),
    "count_walls: limit must be zero or more, not nan": lambda: vx.count_walls(THREE, THREE, WALLS, limit=np.nan),
    "Walls.update: unknown field 'centre'; the fields are position": lambda: WALLS.update(centre=THREE),
    r"Outline: start must have shape \[E, 2\]": lambda: vx.Outline.create(THREE, THREE),
    "Sounds: unknown option 'treshold'; the options are threshold, memory": lambda: vx.Sounds(treshold=1),
    "Hearing: unknown option 'threshold'": lambda: vx.Hearing().configure(threshold=1),
    "Sounds: Threshold must be zero or more, not -1": lambda: vx.Sounds(threshold=[1, -1]),
    "Sounds: Threshold must be zero or more, not nan": lambda: vx.Sounds().configure(threshold=np.nan),
    "Sounds: Threshold must be zero or more, not '1'": lambda: vx.Sounds(threshold="1"),
    "Sounds: Threshold must be zero or more, not True": lambda: vx.Sounds(threshold=True),
    "Sounds: Threshold must be zero or more, not -2": lambda: jax.jit(lambda: vx.Sounds(threshold=-2))(),
    "Sounds: Threshold must be a scalar or have a row per agent": lambda: vx.Sounds(threshold=THREE),
    "Hearing: Range must be zero or more": lambda: vx.Hearing(range=-1),
    "Hearing: MinStrength must be zero or more": lambda: vx.Hearing(min_strength=None),
    "Sounds: margin must be zero or more, not -1": lambda: vx.Sounds(margin=-1),
    "Memory must be zero or more": lambda: vx.Hearing(memory=-1),
    "Occlusion must be from 0 to 1": lambda: vx.Sounds(occlusion=1.5),
    "OcclusionWalls must be a whole number": lambda: vx.Sounds(occlusion_walls=1.5),
    "backend must be one of auto, xla": lambda: vx.Sounds(backend="gpu"),
    r"Occlusion must be a scalar or have shape \[3\]": lambda: vx.Sounds(occlusion=[1, 1]).perceive(AGENTS, EMITTERS),
    "agents must be vx.Agents, not ndarray": lambda: vx.Sounds().perceive(THREE, EMITTERS),
    "noises must be vx.Noises, not Emitters": lambda: vx.Hearing().perceive(AGENTS, EMITTERS),
    "walls must be vx.Walls": lambda: vx.Sounds().perceive(AGENTS, EMITTERS, vx.SafeAreas.create(THREE, 1)),
    "agents holds a batch of worlds": lambda: vx.Sounds().perceive(jax.vmap(vx.Agents.create)(THREE[None]), EMITTERS),
    r"mask must have shape \[3, 3\]": lambda: vx.Sounds().perceive(AGENTS, EMITTERS, mask=[True] * 3),
    "k must be a positive integer": lambda: vx.Sounds().loudest(AGENTS, EMITTERS, k=0),
    "serials must be a pair": lambda: vx.Hearing().perceive(AGENTS, NOISES, serials=3),
    "state must come from this sense's init": lambda: vx.Hearing().tick(vx.Sounds().init(AGENTS), AGENTS, NOISES),
    "dt must be zero or more": lambda: vx.Sounds().tick(vx.Sounds().init(AGENTS), AGENTS, EMITTERS, dt=-1),
    r"attenuate: .* distance \[3\], volume \[2\]": lambda: vx.attenuate([1, 2, 3], [1, 2]),
    r"count_walls: source must have shape \[..., 3\]": lambda: vx.count_walls(THREE, [1], WALLS),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises((TypeError, ValueError), match=message):
        MISTAKES[message]()


def test_a_refused_change_leaves_every_option():
    sense = vx.Sounds(threshold=0.25)
    with pytest.raises(ValueError, match="Occlusion"):
        sense.configure(threshold=0.5, occlusion=2)
    assert sense.threshold == 0.25


def test_defaults_are_the_luau_librarys():
    for sense, defaults in PURE["defaults"].items():
        for name, value in defaults.items():
            if not isinstance(value, str):
                option = "".join(f"_{c.lower()}" if c.isupper() else c for c in name)[1:]
                assert getattr(getattr(vx, sense)(), option) == np.float32(value)


def test_margin_sets_that_of_outlines_too_unless_told_otherwise():
    assert (vx.Hearing().margin, vx.Hearing().outline_margin) == (2, np.float32(0.001))
    assert vx.Hearing(margin=3).outline_margin == 3
    assert vx.Hearing().configure(margin=3, outline_margin=1).outline_margin == 1


def test_senses_print_and_pickle():
    assert repr(pickle.loads(pickle.dumps(vx.Sounds(occlusion=0.5)))).startswith(
        "Sounds(threshold=0.05, memory=5, occlusion=0.5"
    )


def test_modes_by_name_and_masks_of_either_sign():
    assert vx.Emitters.create(THREE, mode=["Linear", "Cubic", 3]).mode.tolist() == [1, 0, 3]
    assert vx.Emitters.create(THREE, mode=np.array(["Linear", "Cubic", "LinearSquare"])).mode.tolist() == [1, 0, 2]
    assert vx.Agents.create(THREE, channels=[-1, 1 << 31, ~1]).channels.tolist() == [2**32 - 1, 2**31, 2**32 - 2]


@pytest.mark.parametrize("boxes", [vx.Walls, vx.SafeAreas])
def test_an_empty_list_of_boxes_has_the_dimensions_of_its_size(boxes):
    assert boxes.create([], (4, 1), rotation=0.5).position.shape == (0, 2)
    assert boxes.create([], (4, 9, 1)).position.shape == (0, 3)


def test_safe_areas_take_plain_lists_and_include_their_surface():
    assert vx.SafeAreas.create([[0, 0, 0]], 2).contains([[1, 0, 0], [1.1, 0, 0]]).tolist() == [True, False]


@pytest.mark.parametrize("law", ["attenuate", "strength"])
def test_laws_match_the_recorded_tables(law):
    *arguments, expected = zip(*PURE[law]["rows"], strict=True)
    named = zip(PURE[law]["columns"], arguments, strict=False)
    got = getattr(vx, law)(**{name: values if name == "mode" else np.array(values, float) for name, values in named})
    np.testing.assert_allclose(got, np.array(expected, float), rtol=1e-5, atol=1e-6)


def test_the_default_sound_is_a_twentieth_at_100_studs():
    for distance, near in [(100, 10), ([100] * 40, 10), (100, [10] * 40)]:
        for attenuate in (vx.attenuate, jax.jit(vx.attenuate)):
            assert (attenuate(np.array(distance), min_distance=np.array(near)) == np.float32(0.05)).all()


@pytest.mark.parametrize(
    ("sense", "name", "kind"), [(vx.Sounds, "emitters", vx.Emitters), (vx.Hearing, "noises", vx.Noises)]
)
def test_the_sources_go_by_either_name(sense, name, kind):
    sense, agents, sources = sense(), vx.Agents.create([[0, 0, 0]]), kind.create([[5, 0, 0]])
    for keyword in ("sources", name):
        assert sense.perceive(agents, **{keyword: sources}).distance.tolist() == [5]
    for method in ("loudest", "pairwise", "explain", "tick"):
        state = [sense.init(agents)] * (method == "tick")
        with pytest.raises(TypeError, match=f"{name} must be vx"):
            getattr(sense, method)(*state, agents, sources="a radio")
