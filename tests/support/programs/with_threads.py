"""Prints a digest of one large tick for each number of threads that is named."""

import hashlib
import os
import sys

import jax
import numpy as np

import vluxy_jax as vx

jax.config.update("jax_num_cpu_devices", 8)  # XLA's pool has at least a thread for each, on any machine.

points = np.random.default_rng(0).uniform(0, 900, (140_000, 2))
agents, noises = vx.Agents.create(points), vx.Noises.create(points[::2] + 1, points[::2, 0] // 300)
walls = vx.Walls.create(points[:900], 9, weight=0.3)
crowd, shouts = vx.Agents.create(points[:9000]), vx.Noises.create(points[-300:], 2)
pillars = vx.Walls.create(points[:60], 30).with_corners()
for threads in sys.argv[1:]:
    os.environ["VLUXY_THREADS"] = threads
    jax.clear_caches()
    heard = vx.Hearing(occlusion=0.5, margin=0, backend="native").loudest(agents, noises, walls, k=2)
    assert heard.walls.any()
    bent = vx.Hearing(occlusion=0.1, wavelength=9, backend="native").perceive(crowd, shouts, pillars)
    assert (bent.apparent != shouts.position[bent.index])[bent.mask].any()
    print(hashlib.sha1(b"".join(leaf.tobytes() for leaf in jax.tree.leaves((heard, bent)))).hexdigest())
