"""A copy of a world is whole, and shares nothing with the first."""

import copy
import pickle

import pytest

import vluxy_jax as vx


@pytest.fixture(params=[copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))], ids=["deepcopy", "pickle"])
def clone(request):
    return request.param


class Game:
    """Holds its world, whose signal and Filter lead back to it."""

    def __init__(self):
        self.world, self.signal, self.fired, self.muted = vx.World(), vx.Signal(), [], set()
        self.signal.connect(self.note)
        self.sounds = self.world.add_sense(vx.Sounds(occlusion=0.5), filter=self.allows)
        self.world.add_sense(vx.Hearing(), signal=self.signal)
        self.world.add_sense(vx.Hearing(), signal=self.signal, prefix="Stopped").destroy()
        self.world.agents.add("guard", (0, 0, 0))
        self.world.sounds.add("radio", (20, 0, 0), attributes={"VLUXYAI_SOUND/Multiplier": 2})
        self.world.walls.add("door", (10, 0, 0), size=(1, 12, 6))
        self.sounds.configure_agents(["guard"], threshold=0.2)
        self.world.tick(0)
        self.signal.fire((1, 0, 0), kind="Waiting")

    def note(self, position, loudness, kind, source):
        self.fired.append(kind)

    def allows(self, sound, agent):
        return sound not in self.muted


def tick(world, now=1):
    world.tick(now)
    return dict(world.blackboards["guard"])


def test_a_copy_goes_on_as_the_first_does(clone):
    world = Game().world
    twin = clone(world)
    board = tick(twin)
    assert (board["HeardKind"], board["HeardSoundLoudness"]) == ("Waiting", 0.25)
    assert board == tick(world)
    assert twin.sounds["radio"] == world.sounds["radio"]
    with pytest.raises(TypeError, match="a wall needs a size"):
        twin.walls.add("bare", (0, 0, 0))


def test_a_noise_stays_in_the_world_where_it_was_fired(clone):
    world = Game().world
    twin = clone(world)
    twin.senses[1].signal.fire((1, 0, 0), 2, "Twin")
    assert (tick(world)["HeardKind"], tick(twin)["HeardKind"]) == ("Waiting", "Twin")
    world.senses[1].signal.fire((1, 0, 0), 2, "First")
    assert (tick(world, 2)["HeardKind"], tick(twin, 2)["HeardKind"]) == ("First", "Twin")
    assert twin.senses[1].signal is twin.senses[2].signal and "StoppedHeardKind" not in tick(twin, 3)


def test_changes_to_a_copy_reach_it_alone(clone):
    game = Game()
    twin = clone(game)
    twin.signal.fire((1, 0, 0), 2, "Twin")
    twin.muted.add("radio")
    twin.world.sounds.add("bell", (0, 0, 5), attributes={"VLUXYAI_SOUND/Multiplier": 3})
    twin.world.blackboards["guard"]["Asleep"] = True
    board, first = tick(twin.world), tick(game.world)
    assert (board["HeardSound"], board["HeardSoundLoudness"], board["HeardKind"]) == ("bell", 1.5, "Twin")
    assert (first["HeardSound"], "Asleep" in first) == ("radio", False)
    assert (game.fired, twin.fired) == (["Waiting"], ["Waiting", "Twin"])


def test_records_on_a_blackboard_are_copied(clone):
    world = Game().world
    kept = world.blackboards["guard"]["Kept"] = world.sounds["radio"], world.walls["door"], world.agents["guard"]
    copied = clone(world).blackboards["guard"]["Kept"]
    assert copied == kept and copied[1].size == (1, 12, 6)
    with pytest.raises(TypeError, match="does not support item assignment"):
        copied[0].attributes["Mood"] = "calm"


def test_another_world_on_the_same_signal_is_not_copied(clone):
    game, other = Game(), vx.World()
    other.add_sense(vx.Hearing(), signal=game.signal)
    other.agents.add("guard", (0, 0, 0))
    other.tick(0)
    clone(game).signal.fire((1, 0, 0))
    assert tick(other) == {}
