"""The reference against everything that was recorded from the Luau library."""

import contextlib
import json
import math
from dataclasses import replace

import pytest

import reference as ref
from tests.support.folders import TESTS

TRACES = TESTS / "traces"
OPTIONS = {"Sounds": ref.SoundsOptions(), "Hearing": ref.HearingOptions()}


def parse(text):
    return json.loads(text.replace('"inf"', "Infinity").replace('"nan"', "NaN"))


CASES = [parse(line) for name in ("directed", "random") for line in (TRACES / f"{name}.jsonl").read_text().splitlines()]
PURE = parse((TRACES / "pure.json").read_text())


def box(record, **fields):
    rows = [record["rotation"][first : first + 3] for first in (0, 3, 6)]
    return ref.Box(record["position"], record["size"], rows, owner=record.get("owner"), **fields)


def with_callbacks(table):
    def denying(pairs):
        return lambda source, agent: [agent, source] not in pairs

    return {name: denying(value["deny"]) if name in ("Filter", "Accept") else value for name, value in table.items()}


def set_up(case, signal):
    world = ref.World(
        walls={wall["id"]: box(wall) for wall in case["walls"]},
        safe_areas={index: box(area, active=area["enabled"]) for index, area in enumerate(case["safe_areas"])},
    )
    for sense in case["senses"]:
        options = OPTIONS[sense["type"]].configure_luau(with_callbacks(sense["options"]))
        is_sounds = sense["type"] == "Sounds"
        world.senses.append(ref.SoundsSense(options) if is_sounds else ref.HearingSense(options, signal))
    return world


def apply(step, world, signal):
    fields = {key: value for key, value in step.items() if key not in ("op", "id", "attachment", "dropped")}
    match step["op"]:
        case "move":
            world.agents[step["agent"]] = ref.Agent(step["position"])
        case "sound":
            world.sounds[step["id"]] = ref.Sound(**fields | ({"part": None} if step.get("attachment") else {}))
        case "remove_sound":
            del world.sounds[step["id"]]
        case "wall":
            world.walls[step["id"]] = box(step)
        case "remove_wall":
            del world.walls[step["id"]]
        case "safe_area":
            world.safe_areas[step["index"]] = replace(world.safe_areas[step["index"]], active=step["enabled"])
        case "fire":
            with pytest.warns(UserWarning, match="dropped") if step.get("dropped") else contextlib.nullcontext():
                signal.fire(**fields)
        case "configure":
            sense = world.senses[step["sense"]]
            sense.options = sense.options.configure_luau(with_callbacks(step["patch"]))
        case "destroy":
            world.senses[step["sense"]].destroy(step.get("agent"))
        case "tick":
            world.tick(step["time"], step["agents"])
        case unknown:
            pytest.fail(f"unknown step {unknown}")


def approximately(board):
    measured = ("Loudness", "Distance", "Strength")
    return {k: pytest.approx(v, rel=1e-5, abs=1e-6) if k.endswith(measured) else v for k, v in board.items()}


def test_no_trace_is_missing():
    assert len({case["name"] for case in CASES}) == 173


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_trace(case):
    signal = ref.Signal()
    world = set_up(case, signal)
    for number, step in enumerate(case["steps"]):
        apply(step, world, signal)
        for agent, board in step.get("expect", {}).items():
            assert world.blackboards[agent] == approximately(board), f"step {number}, agent {agent}"


@pytest.mark.parametrize("law", [ref.attenuate, ref.strength])
def test_law_table(law):
    for *arguments, result in PURE[law.__name__]["rows"]:
        assert law(*arguments) == pytest.approx(result, rel=1e-5, abs=1e-6), arguments


@pytest.mark.parametrize("sense", OPTIONS)
def test_defaults(sense):
    assert OPTIONS[sense].configure_luau(PURE["defaults"][sense]) == OPTIONS[sense]


def refused_only_here(name, value):
    """Values that the Luau library takes and runs with."""
    if name in ("Prefix", "MultiplierAttribute", "Tag"):
        return not isinstance(value, str)
    if isinstance(value, str | bool) or math.isnan(value) or value < 0:
        return True
    return (name == "Occlusion" and value > 1) or (name == "OcclusionWalls" and value in (0.5, 2.5))


@pytest.mark.parametrize("row", PURE["validation"], ids=lambda row: f"{row['sense']}-{row['options']}")
def test_validation(row):
    defaults, table = OPTIONS[row["sense"]], row["options"]
    if row["new_ok"] and row["tick_ok"] and not any(refused_only_here(*item) for item in table.items()):
        options = defaults.configure_luau(table)
        assert all(value in vars(options).values() for value in table.values())
        return
    with pytest.raises(ValueError) as refusal:
        defaults.configure_luau(table)
    # Where the library words a message of its own, ours is the same without the caller's name.
    if row.get("new_error", "").startswith(row["sense"]):
        assert str(refusal.value) == row["new_error"].split(": ", 1)[1].removesuffix(", got a string")


@pytest.mark.parametrize("row", PURE["callbacks"], ids=lambda row: f"{row['option']}-{row['returns']}")
def test_callbacks_differ_only_where_python_and_luau_differ_on_truth(row):
    result = {"true": True, "false": False, "nil": None, "0": 0}[row["returns"]]
    signal = ref.Signal()
    if row["option"] == "Filter":
        sense = ref.SoundsSense(ref.SoundsOptions(filter=lambda *_: result))
    else:
        sense = ref.HearingSense(ref.HearingOptions(accept=lambda *_: result), signal)
    world = ref.World([sense], {"a": ref.Agent((0, 0, 0))}, {"s": ref.Sound((1, 0, 0))})
    world.tick(0)
    signal.fire((1, 0, 0))
    world.tick(1)
    heard = any(key.endswith("At") for key in world.blackboards["a"])
    differs = (row["option"], row["returns"]) in [("Filter", "nil"), ("Filter", "0"), ("Accept", "0")]
    assert heard == bool(result) == (row["heard"] != differs)
