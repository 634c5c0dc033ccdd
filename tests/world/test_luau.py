"""Options in Luau's spelling."""

import math

import pytest

import vluxy_jax as vx
from tests.reference.test_reference_traces import PURE, refused_only_here

SENSES = {"Sounds": vx.Sounds, "Hearing": vx.Hearing}


def test_numbers_are_short_and_only_luaus_options_are_printed():
    sense = vx.Hearing(range=math.inf, min_strength=1e-7, occlusion=0.1, memory=[2, 2], hear_own=False, margin=3)
    lines = ["Range = math.huge", "MinStrength = 1e-07", "Memory = 2", "Occlusion = 0.1", "OcclusionWalls = 3"]
    assert vx.to_luau(sense) == "{\n" + "".join(f"\t{line},\n" for line in lines) + "}"


def test_strings_stay_strings():
    handle = vx.World().add_sense(vx.Sounds(), tag='a"}\\\n\x001é\u202e', filter=print)
    assert '\tTag = "a\\"}\\\\\\n\\u{0}1é\\u{202E}",\n' in handle.to_luau()
    assert "Filter" not in handle.to_luau()


def test_what_luau_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="Threshold differs between agents"):
        vx.to_luau(vx.Sounds(threshold=[0.1, 0.2]))
    with pytest.raises(ValueError, match="unknown option 'tag'"):
        vx.to_luau(vx.Hearing(), tag="Alarm")


def test_from_luau_gives_keyword_arguments():
    assert vx.Hearing(**vx.from_luau({"MinStrength": 0.5})).min_strength == 0.5
    with pytest.raises(ValueError, match=r"unknown option 'Treshold'.*Threshold"):
        vx.from_luau({"Treshold": 1})


@pytest.mark.parametrize("kind", SENSES)
def test_defaults_are_the_librarys(kind):
    assert vx.from_luau(PURE["defaults"][kind]).items() <= vx.World().add_sense(SENSES[kind]()).options.items()


def test_tables_are_checked_as_the_library_checks_them_or_more_strictly():
    for row in PURE["validation"]:
        handle, table = vx.World().add_sense(SENSES[row["sense"]]()), row["options"]
        before = dict(handle.options)
        if row["new_ok"] and row["tick_ok"] and not any(refused_only_here(*item) for item in table.items()):
            handle.configure(table)
            assert handle.options == before | vx.from_luau(table)
            continue
        with pytest.raises((ValueError, TypeError)) as refusal:
            handle.configure(table, backend="xla")
        assert handle.options == before
        for words in ("unknown option", "must be zero or more", "Tag must be a non-empty string"):
            assert words in str(refusal.value) or words not in row.get("new_error", ""), row
