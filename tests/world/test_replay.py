"""The Luau library's traces through World, and `vluxy replay`."""

import json
import re

import pytest

from tests.support.folders import TESTS
from tests.support.json_places import places
from vluxy_jax.cli import main
from vluxy_jax.io import FileError
from vluxy_jax.world.traces import replay

TRACES = TESTS / "traces"


def case_named(name):
    return next(json.loads(line) for line in (TRACES / "directed.jsonl").read_text().splitlines() if name in line)


@pytest.fixture
def run(tmp_path, capsys):
    def run(content, *flags):
        content = json.dumps(content) if isinstance(content, dict) else content
        (tmp_path / "cases.jsonl").write_bytes(content.encode() if isinstance(content, str) else content)
        return main(["replay", str(tmp_path / "cases.jsonl"), *flags]), *capsys.readouterr()

    return run


@pytest.mark.slow
def test_every_trace_passes(backend):
    cases = [case for name in ("directed", "random") for case in replay(TRACES / f"{name}.jsonl", backend)]
    assert [str(difference) for case in cases for difference in case.differences] == []
    assert (len(cases), sum(case.compared for case in cases)) == (173, 4316)


@pytest.mark.parametrize(
    ("key", "value"),
    [("HeardSoundLoudness", 0.7), ("HeardSound", None), ("HeardSoundDistance", "inf"), ("HeardKind", "Step")],
)
def test_a_difference_names_the_case_step_agent_and_key(run, key, value):
    case = case_named("one-source-fills-five-keys")
    case["name"] += "\x1b[2J"
    case["steps"][-1]["expect"]["a0"][key] = value
    status, out, err = run(case)
    assert (status, "1 case with differences" in out) == (1, True)
    assert err.startswith(f"sounds/one-source-fills-five-keys\\x1b[2J: step {len(case['steps']) - 1}, agent a0, {key}:")


def test_json_is_written_as_the_traces_are_and_needs_no_expect(run):
    case = case_named("id-drops-at-once-memory-stays")
    expected = [step.pop("expect") for step in case["steps"] if step["op"] == "tick"]
    status, out, err = run(f"\ufeff{json.dumps(case)}\r\n\r\n", "--json")
    assert (status, json.loads(out)) == (0, {"name": case["name"], "ticks": expected})
    assert '"inf"' in out and "no tick holds" in err


def test_a_name_that_spells_a_number_stays_a_name(run):
    case = json.dumps(case_named("one-noise-fills-six-keys")).replace('"a0"', '"inf"').replace('"p0"', '"nan"')
    assert run(case)[0] == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n", "the file is empty"),
        (b"\xff\xfe{", "not UTF-8"),
        ('{"name": "cut', "line 1 is not a whole case"),
        ("[" * 100_000, "line 1 is not a whole case"),
        ("\n[]", "line 2 is not a case"),
        ({"senses": []}, "set-up: Object missing required field `steps`"),
        ({"senses": [{"type": "Sight"}], "steps": []}, "Sounds or Hearing"),
        ({"senses": [{"type": "Sounds", "options": {"Range": 1}}], "steps": []}, "unknown option 'Range'"),
        ({"name": "n", "senses": [], "steps": [{"op": "fly"}]}, "line 1 (n), step 0: unknown op 'fly'"),
        ({"senses": [], "steps": [{"op": "move", "agent": "a"}]}, "step 0: Object missing required field `position`"),
        ({"senses": [], "steps": [{"op": "tick", "time": 0, "agents": ["a"]}]}, "there is no agent 'a'"),
        ({"senses": [], "steps": [{"op": "tick", "time": 0, "agents": [[]]}]}, "got `array` - at `agents[0]`"),
        ({"senses": [], "steps": [{"op": "play"}]}, "unknown op 'play'; the ops are move, sound,"),
        ({"senses": [], "steps": [{"op": "destroy", "sense": -1}]}, "there is no sense -1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_run_is_named_with_the_cause(run, content, cause):
    status, out, err = run(content)
    assert (status, out) == (1, "")
    assert "cases.jsonl: " in err and cause in err


@pytest.mark.filterwarnings("default")
def test_an_unknown_key_and_a_dropped_noise_are_warned_of_with_their_place(run):
    steps = [{"op": "fire", "loudness": 1}, {"op": "tick", "time": 0, "agents": [], "expected": {}}]
    status, _, err = run({"name": "n", "senses": [], "wall": [], "steps": steps})
    assert status == 0
    assert "cases.jsonl: line 1 (n), set-up: ignored the unknown key 'wall'" in err
    assert "step 0: noise dropped" in err and "step 1: ignored the unknown key 'expected'" in err


@pytest.mark.filterwarnings("default")
def test_an_empty_table_is_a_list_or_an_object_and_a_key_may_be_any_text(run):
    steps = [
        {"op": "move", "agent": "\udc80", "position": [0, 0, 0], "\udc80": 1},
        {"op": "configure", "sense": 0, "patch": []},
        {"op": "configure", "sense": 0, "patch": {"Accept": {"deny": {}}}},
        {"op": "tick", "time": 0, "agents": {}, "expect": []},
        {"op": "tick", "time": 1, "agents": ["\udc80"], "expect": {"\udc80": []}},
    ]
    status, out, err = run({"senses": [{"type": "Hearing", "options": []}], "walls": {}, "steps": steps})
    assert status == 0 and "compared 1 blackboard" in out and "step 0: ignored the unknown key" in err


@pytest.mark.filterwarnings("ignore:.*unknown key")
def test_a_value_of_the_wrong_type_is_named(tmp_path):
    box = {"id": "w", "position": [0, 0, 0], "size": [1, 1, 1], "rotation": [1, 0, 0, 0, 1, 0, 0, 0, 1]}
    steps = [
        {"op": "move", "agent": "a", "position": [0, 0, 0]},
        {"op": "configure", "sense": 0, "patch": {"Accept": {"deny": [["a", None]]}}},
        {"op": "tick", "time": 0, "agents": ["a"], "expect": {"a": {}}},
    ]
    case, refused = {"senses": [{"type": "Hearing"}], "walls": [box], "steps": steps}, 0

    for node, key in list(places(case)):
        for value in ("x", 5, [[1]], {"x": 1}):
            kept, node[key] = node[key], value
            (tmp_path / "case.jsonl").write_text(json.dumps(case))
            node[key] = kept
            try:
                list(replay(tmp_path / "case.jsonl"))
            except FileError as error:
                assert re.search("must|Expected .*, got|missing required field|unknown op|there is no", error.cause), (
                    error.cause
                )
                assert "indices" not in error.cause
                refused += 1
    assert refused > 100
