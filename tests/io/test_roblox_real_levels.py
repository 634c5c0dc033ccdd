"""Real places and models, against the facts that a separate reader found in them."""

import json
from collections import Counter

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from tests.support.folders import SHARED
from vluxy_jax.io.rbx import parse
from vluxy_jax.io.rbx.hulls import HullReader
from vluxy_jax.io.rbx.tree import walk
from vluxy_jax.io.roblox import read_roblox, schema

LEVELS = SHARED / "levels"
if not LEVELS.is_dir():
    pytest.skip("the real levels are not at ../shared/levels", allow_module_level=True)

FACTS = {entry["file"]: entry["facts"] for entry in json.loads((LEVELS / "manifest.json").read_text("utf-8"))}
MODES = ["Inverse", "Linear", "LinearSquare", "InverseTapered"]


def describe_part(part):
    geometry = {key: getattr(part, key).tolist() for key in ("position", "size", "rotation")}
    return {"path": part.path, "cls": part.class_name, "shape": part.shape, **geometry}


def describe_sound(sound):
    same = ("path", "parent_class", "in_workspace", "volume", "playing", "looped", "attributes")
    return {
        **{key: getattr(sound, key) for key in same},
        "position": None if sound.position is None else sound.position.tolist(),
        "min": sound.min_distance,
        "max": sound.max_distance,
        "mode": MODES[sound.mode],
        "in_humanoid_model": sound.carrier >= 0,
        "tags": list(sound.tags),
    }


def with_joined_paths(entries):
    return [{**entry, "path": ".".join(entry["path"])} for entry in entries]


@pytest.mark.parametrize("name", FACTS)
def test_every_fact_of_the_manifest(name):
    level, facts = read_roblox(LEVELS / name, boxes=True), dict(FACTS[name])
    parts, sounds, warnings = level.parts, level.sounds, " ".join(level.warnings)
    assert ("Terrain" in warnings) == (facts["terrain_smoothgrid_bytes"] > 2)
    assert "attributes" not in warnings
    position, size, rotation = (np.array([getattr(p, key) for p in parts]) for key in ("position", "size", "rotation"))
    reach = np.einsum("pij,pj->pi", np.abs(rotation), size / 2)
    np.testing.assert_allclose([(position - reach).min(0), (position + reach).max(0)], facts.pop("bbox"), atol=1e-6)
    np.testing.assert_allclose(position.sum(0), facts.pop("sum_positions"), rtol=1e-9)
    np.testing.assert_allclose(size.sum(0), facts.pop("sum_sizes"), rtol=1e-9)

    described = [describe_part(part) for part in parts]
    for sample in with_joined_paths(facts.pop("sample_parts")):
        assert sample in described
    assert [describe_sound(sound) for sound in sounds] == with_joined_paths(facts.pop("sounds"))

    # A Level keeps neither Terrain nor the tags of other instances, so those facts come from the tree.
    roots = parse((LEVELS / name).read_bytes())
    terrains = [child for root in roots for child in root.children if child.class_name == "Terrain"]
    where = Counter((sound.in_workspace, sound.position is not None) for sound in sounds)
    assert facts == {
        "parts": len(parts),
        "by_class": Counter(each.class_name for each in (*parts, *terrains)),
        "part_by_shape": Counter(part.shape for part in parts if part.class_name == "Part"),
        "can_query_false_and_no_collide": sum(not part.blocks for part in parts),
        "non_default_collision_group": sum(part.collision_group != "Default" for part in parts),
        "invisible": sum(part.transparency >= 1 for part in parts),
        "terrain_smoothgrid_bytes": sum(len(terrain.get(schema.VOXELS)) for terrain in terrains),
        "humanoid_models": len(level.carriers),
        "tags_whole_file": Counter(tag for _, instance in walk(roots) for tag in instance.tags),
        "sound_counts": {
            "total": len(sounds),
            "workspace_3d": where[True, True],
            "workspace_2d": where[True, False],
            "outside_3d": where[False, True],
            "outside_2d": where[False, False],
            "workspace_3d_playing": sum(s.in_workspace and s.position is not None and s.playing for s in sounds),
            "tagged_vluxy": sum("VLUXYAI_SOUND" in sound.tags for sound in sounds),
        },
    }


def test_one_place_saved_in_both_formats_reads_alike():
    binary, xml = read_roblox(LEVELS / "twin.rbxl"), read_roblox(LEVELS / "twin.rbxlx")
    assert [describe_part(part) for part in binary.parts] == [describe_part(part) for part in xml.parts]
    assert [(part.tags, part.attributes) for part in binary.parts] == [(p.tags, p.attributes) for p in xml.parts]
    assert binary.warnings == xml.warnings
    assert [(part.solid, part.hulls) for part in binary.parts] == [(part.solid, part.hulls) for part in xml.parts]
    assert binary.terrain == xml.terrain is not None


@pytest.mark.parametrize("saved", json.loads((LEVELS / "hulls" / "manifest.json").read_text("utf-8")))
def test_collision_data_in_the_versions_that_no_level_uses(saved):
    hulls = HullReader().read((LEVELS / "hulls" / saved["file"]).read_bytes())
    volume = sum(ConvexHull(points, qhull_options="QJ").volume for points in hulls)
    assert (len(hulls), volume) == (saved["hulls"], pytest.approx(saved["summed_hull_volume"], abs=0.01))
