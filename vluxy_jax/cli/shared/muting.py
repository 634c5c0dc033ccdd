"""`--mute-sound`, which leaves out some of a file's own sounds."""

from collections.abc import Sequence
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from ...io.text import counted
from ...levels.paths import Thing, exact_paths, named, pick
from ...levels.scene import Scene
from .terminal import report


def own_sounds(scene: Scene) -> Sequence[Thing]:
    if scene.plan is not None:
        return named([each.name for each in scene.plan.sounders])
    return scene.level.sounds if scene.level else ()


def rows_muted(paths: Sequence[str], scene: Scene) -> set[int]:
    """Among `own_sounds`. The whole name of one picks it alone, as a sounder S1 is not what S1.2 is inside."""
    own, rows = own_sounds(scene), set()
    whole = {path: row for row, path in enumerate(exact_paths(own))}
    for path in paths:
        rows |= (found := {whole[path]} if path in whole else pick(path, own, "sound"))
        report(f"--mute-sound {path} matches {counted(len(found), 'sound')}.")
    return rows


def without_muted(paths: Sequence[str], scene: Scene) -> Scene:
    """For a scene that has no added sounds yet."""
    if not paths:
        return scene
    muted = rows_muted(paths, scene)
    if (plan := scene.plan) is not None:
        from ...levels.building import without_sounders

        is_kept = [row not in muted for row in range(len(plan.sounders))]
        scene = replace(scene, plan=without_sounders(plan, muted))
    else:
        is_kept = [row not in muted for row, why in enumerate(scene.silenced) if why is None]
        scene = replace(
            scene, silenced=tuple(why or ("muted" if row in muted else None) for row, why in enumerate(scene.silenced))
        )
    rows = np.flatnonzero(is_kept)
    return replace(
        scene,
        emitters=jax.tree.map(lambda column: jnp.asarray(np.asarray(column)[rows]), scene.emitters),
        sound_names=tuple(scene.sound_names[row] for row in rows),
        sound_ids=tuple(scene.sound_ids[row] for row in rows if scene.sound_ids),
    )
