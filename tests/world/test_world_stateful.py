"""The same random operations on `World` and on the reference, with saving and restoring among them.

Every length is a small whole number and every factor a power of two, so ties are exact and are plentiful.
"""

import tempfile
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import reference as ref
import vluxy_jax as vx

pytestmark = pytest.mark.slow

AGENTS = ["a", "b", 0, ("squad", 1)]
TAG, GAIN = "VLUXYAI_SOUND", "VLUXYAI_SOUND/Multiplier"
KEYS = ["HeardSoundAt", "HeardSoundPosition", "HeardAt", "HeardKind", "XHeardAt", "XHeardSoundAt", "Mood"]
one_of = st.sampled_from
agent_ids, sound_ids, wall_ids = one_of(AGENTS), st.integers(0, 4), one_of("uvw")
somebody = one_of([None, None, None, "player", *AGENTS])
channels = one_of([0xFFFFFFFF, 0xFFFFFFFF, 1, 2])
points = st.tuples(st.integers(-6, 6), one_of([0, 0, 1]), st.integers(-2, 2))
# Odd sizes put faces between the points, so that no segment ends or lies on one.
sizes = st.tuples(one_of([1, 3]), one_of([5, 21]), one_of([21, 41]))
# Two leaves with a slit between them, whose faces lie at no simple fraction of the box.
LEAVES = tuple(tuple(product(x, (-1, 1), z)) for x, z in [((-0.93, -0.21), (-1, -0.0313)), ((0.17, 0.89), (0.0271, 1))])
shapes = one_of(["box", "box", "box", "cylinder", LEAVES])
sounds = st.fixed_dictionaries(
    {
        "position": one_of([True] * 7 + [False]).flatmap(lambda placed: points if placed else st.none()),
        "volume": one_of([0.5, 0.5, 1, 2, 0]),
        "min_distance": one_of([64, 64, 1.03]),
        "max_distance": st.just(17.3),
        "mode": one_of(["Inverse", "Linear", 2]),
        "playing": one_of([True] * 5 + [False]),
        "tags": one_of([(TAG,), (TAG,), (TAG, "Alarm"), ("Alarm",)]),
        "attributes": one_of([{}, {GAIN: 2}, {GAIN: "2", "Gain": 0.5}, {GAIN: 0}]),
        "owner": somebody,
        "part": st.none() | wall_ids,
        "channels": channels,
    }
)
SHARED = {
    "memory": one_of([0, 0.75, 5]),
    "occlusion": one_of([0, 0.5, 0.5, 1]),
    "occlusion_walls": one_of([0, 1, 3]),
    "margin": one_of([0.01, 1.013]),
    "prefix": one_of(["", "X"]),
}
SOUNDS = {
    "threshold": one_of([0.051, 0.31]),
    "tag": one_of([TAG, "Alarm"]),
    "multiplier_attribute": one_of([GAIN, "Gain"]),
    "filter": one_of([None, "picky"]),
}
HEARING = {
    "range": one_of([4.1, 30.1]),
    "min_strength": one_of([0, 0.31]),
    "hear_own": st.booleans(),
    "noise_buffer": one_of([0, 1, 3, 64]),
    "accept": one_of([None, "picky"]),
}


def picky(boards):
    """Reads the game's own key, and what an earlier sense wrote in this tick."""
    return lambda source, agent: source != boards()[agent].get("Mood", 1) or "HeardSound" in boards()[agent]


class Twins(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world, self.model = vx.World(), ref.World()
        self.signal, self.model_signal = vx.Signal(), ref.Signal()
        self.now = 1.8e9

    def callbacks(self, options, boards):
        return {name: picky(boards) if value == "picky" else value for name, value in options.items()}

    def configure(self, index, options):
        self.world.senses[index].configure(**self.callbacks(options, lambda: self.world.blackboards))
        self.model.senses[index].configure(**self.callbacks(options, lambda: self.model.blackboards))

    @initialize(places=st.lists(points, min_size=2, max_size=2), first=sounds)
    def start(self, places, first):
        walls = {"occlusion": 0.5, "margin": 1.013}
        for prefix in ("", "X"):
            self.world.add_sense(vx.Sounds(**walls, threshold=0.051), prefix=prefix)
            self.world.add_sense(vx.Hearing(**walls, range=30.1), prefix=prefix, signal=self.signal)
            self.model.senses += [
                ref.SoundsSense(ref.SoundsOptions(**walls, threshold=0.051, prefix=prefix)),
                ref.HearingSense(ref.HearingOptions(**walls, range=30.1, prefix=prefix), self.model_signal),
            ]
        for id, position in zip(AGENTS, places, strict=False):
            self.put_agent(id, position, True, 0xFFFFFFFF, None)
        self.put_sound(0, first)
        self.tick(0, None)

    @rule(id=agent_ids, position=points, active=one_of([True] * 5 + [False]), channels=channels, focus=somebody)
    def put_agent(self, id, position, active, channels, focus):
        self.world.agents.put(id, position, active=active, channels=channels, focus=focus)
        self.model.agents[id] = ref.Agent(position, id, active, channels, focus)

    @rule(data=st.data())
    def move_everybody(self, data):
        ids = data.draw(st.permutations(list(self.model.agents)))
        places = [data.draw(points) for _ in ids]
        self.world.agents.move_many(ids, np.array(places))
        for id, position in zip(ids, places, strict=True):
            self.model.agents[id] = replace(self.model.agents[id], position=position)

    @rule(id=sound_ids, fields=sounds)
    def put_sound(self, id, fields):
        self.world.sounds.put(id, **fields)
        self.model.sounds[id] = ref.Sound(**fields)

    @rule(id=wall_ids, position=points, size=sizes, weight=one_of([1, 1, 0, 2]), owner=somebody, shape=shapes)
    def put_wall(self, id, position, size, weight, owner, shape):
        given = shape if isinstance(shape, str) else vx.Hulls(shape)
        self.world.walls.put(id, position, size=size, weight=weight, owner=owner, shape=given)
        make = ref.Box if shape == "box" else partial(ref.Shaped, shape=shape)
        self.model.walls[id] = make(position, size, weight=weight, owner=owner)

    @rule(id=wall_ids, position=points, size=sizes, active=st.booleans())
    def put_safe_area(self, id, position, size, active):
        self.world.safe_areas.put(id, position, size=size, active=active)
        self.model.safe_areas[id] = ref.Box(position, size, active=active)

    @rule(kind=one_of(["agents", "sounds", "walls", "safe_areas"]), data=st.data())
    def remove(self, kind, data):
        if objects := getattr(self.model, kind):
            id = data.draw(one_of(list(objects)))
            getattr(self.world, kind).remove(id)
            self.model.remove_agent(id) if kind == "agents" else objects.pop(id)

    @rule(kind=one_of(["agents", "sounds", "walls"]), count=one_of([5, 20]), times=one_of([1, 4]))
    def come_and_go(self, kind, count, times):
        """Leaves gaps, and makes rows move when those are closed."""
        for _ in range(times):
            ids = [("passer", number) for number in range(count)]
            getattr(self.world, kind).add_many(ids, (0, 0, 0), **({"size": (9, 9, 9)} if kind == "walls" else {}))
            getattr(self.world, kind).remove_many(ids)

    @rule(
        noises=st.lists(
            st.tuples(points, one_of([0.5, 1, 2]), one_of([None, "Step", 7]), somebody, channels), max_size=5
        )
    )
    def fire(self, noises):
        for *noise, mask in noises:
            self.signal.fire(*noise, channels=mask)
            self.model_signal.fire(*noise, channels=mask)

    @rule(index=one_of([0, 2]), options=st.fixed_dictionaries({}, optional=SHARED | SOUNDS))
    def configure_sounds(self, index, options):
        self.configure(index, options)

    @rule(index=one_of([1, 3]), options=st.fixed_dictionaries({}, optional=SHARED | HEARING))
    def configure_hearing(self, index, options):
        self.configure(index, options)

    @rule(index=one_of([1, 3]), agent=one_of([*AGENTS, *AGENTS, None]))
    def destroy(self, index, agent):
        self.world.senses[index].destroy(agent)
        self.model.senses[index].destroy(agent)

    @precondition(lambda self: self.model.agents)
    @rule(key=one_of(KEYS), clear=st.booleans(), data=st.data())
    def write(self, key, clear, data):
        agent = data.draw(one_of(list(self.model.agents)))
        value = self.now if key.endswith("At") else (1, 2, 3) if key.endswith("Position") else data.draw(sound_ids)
        for board in (self.world.blackboards[agent], self.model.blackboards[agent]):
            board.pop(key, None) if clear else board.update({key: value})

    @rule()
    def save_and_restore(self):
        with tempfile.TemporaryDirectory() as folder:
            self.world.save(Path(folder, "world.json"))
            self.world = vx.World.restore(Path(folder, "world.json"))
        self.signal = self.world.senses[1].signal
        for handle, sense in zip(self.world.senses, self.model.senses, strict=True):
            for name in ("filter", "accept"):
                if getattr(sense.options, name, None):
                    handle.configure(**{name: picky(lambda: self.world.blackboards)})

    @rule(dt=one_of([0, 0.25, 0.75, 5]), only=st.none() | st.sets(agent_ids))
    def tick(self, dt, only):
        self.now += dt
        agents = None if only is None else [id for id in self.model.agents if id in only]
        self.world.tick(self.now, agents)
        self.model.tick(self.now, agents)

    @rule()
    def tick_everybody(self):
        self.tick(0.25, None)

    @invariant()
    def they_agree(self):
        for kind in ("agents", "sounds", "walls", "safe_areas"):
            assert list(getattr(self.world, kind)) == list(getattr(self.model, kind))
        for agent, board in self.world.blackboards.items():
            expected = {
                key: pytest.approx(value, rel=1e-5, abs=1e-6) if key.endswith(("ness", "ance", "ength")) else value
                for key, value in self.model.blackboards[agent].items()
            }
            assert dict(board) == expected
        for handle, sense in list(zip(self.world.senses, self.model.senses, strict=True))[1::2]:
            assert handle.lost == sense.lost

    def teardown(self):
        if self.model.senses:
            self.tick_everybody()
            self.they_agree()


TestTwins = Twins.TestCase
TestTwins.settings = settings(
    max_examples=100,
    stateful_step_count=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
