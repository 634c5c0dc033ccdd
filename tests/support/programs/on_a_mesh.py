"""Compares `sharded` with one device. With a port and a rank, it is one of two processes that share the mesh."""

import sys

import jax
import numpy as np
import pytest

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2 if sys.argv[1:] else 4)
if sys.argv[1:]:
    jax.config.update("jax_disable_most_optimizations", True)  # One process has tested those, and they are slow.
    address = f"127.0.0.1:{sys.argv[1]}"
    jax.distributed.initialize(address, 2, int(sys.argv[2]), coordinator_bind_address=address)

from jax.sharding import AxisType, NamedSharding, PartitionSpec  # noqa: E402

import vluxy_jax as vx  # noqa: E402

rng = np.random.default_rng(0)


def points(*shape):
    return rng.uniform(0, 90, (*shape, 3)).astype(np.float32)


def assert_same(spread, single):
    for got, expected in zip(jax.tree.leaves(spread), jax.tree.leaves(single), strict=True):
        assert got.shape == expected.shape
        for shard in got.addressable_shards:
            np.testing.assert_array_equal(shard.data, np.asarray(expected)[shard.index])


walls = vx.Walls.create(points(70), 12)
explicit = jax.make_mesh((4,), ("agents",), (AxisType.Explicit,))
grid = jax.make_mesh((2, 2), ("x", "y"), (AxisType.Auto,) * 2)

for mesh, count in [(explicit, 40), (explicit, 37), (grid, 3)]:
    # As many sounds as agents, so that a length cannot tell them apart.
    agents, emitters = vx.Agents.create(points(count)), vx.Emitters.create(points(count), owner=np.arange(count))
    sense = vx.Sounds(occlusion=rng.random(count))
    heard = vx.sharded(sense, mesh).perceive(agents, emitters, walls)
    assert_same(heard, sense.perceive(agents, emitters, walls))
    if count % 4 == 0:
        assert {shard.data.shape for shard in heard.index.addressable_shards} == {(count // 4,)}
        position = np.asarray(agents.position)
        position = jax.make_array_from_callback(
            position.shape, NamedSharding(mesh, PartitionSpec("agents")), position.__getitem__
        )
        step = jax.jit(lambda sense, position, *rest: sense.perceive(vx.Agents.create(position), *rest))
        assert_same(step(vx.sharded(sense, mesh), position, emitters, walls), sense.perceive(agents, emitters, walls))

    hearing, noises = vx.Hearing(occlusion=0.9, range=70), vx.Noises.create(points(9))
    extras = {
        "due": rng.random(count) < 0.8,
        "mask": rng.random((count, 9)) < 0.8,
        "serials": (np.arange(count) % 3, 8),
    }
    spread, single = vx.sharded(hearing, mesh).init(agents), hearing.init(agents)
    for sources in (noises, noises.update(active=False)):
        spread, _ = vx.sharded(hearing, mesh).tick(spread, agents, sources, walls, **extras)
        single, _ = hearing.tick(single, agents, sources, walls, **extras)
    assert single.mask.any()
    assert_same(spread, single)

# How many processes there are has no bearing on what each device runs.
for backend in ("auto",) if sys.argv[1:] else ("auto", "xla"):
    sense = vx.Sounds(occlusion=0.5, backend=backend)
    agents, emitters = jax.vmap(vx.Agents.create)(points(6, 5)), jax.vmap(vx.Emitters.create)(points(6, 6))
    expected = jax.vmap(lambda *world, sense=sense: sense.loudest(*world, walls, k=2))(agents, emitters)
    assert_same(vx.sharded(sense, explicit).loudest(agents, emitters, walls, k=2), expected)

baked = vx.Walls.create(points(9)[:, ::2], 20).with_corners(doors=[0])
agents, emitters = vx.Agents.create(points(37)), vx.Emitters.create(points(3))
sense = vx.Sounds(threshold=0, occlusion=0.01, wavelength=rng.uniform(1, 9, 37))
expected = sense.tick(sense.init(agents), agents, emitters, baked)
assert (expected[0].apparent != expected[0].position).any()
assert_same(vx.sharded(sense, explicit).tick(sense.init(agents), agents, emitters, baked), expected)

sense, emitters = vx.Sounds(occlusion=0.5), vx.Emitters.create(points(3))
crowd, square = vx.Agents.create(points(8)), jax.vmap(vx.Agents.create)(points(4, 4))
assert_same(vx.sharded(sense, explicit).pairwise(crowd, emitters), sense.pairwise(crowd, emitters))
per_world = jax.vmap(lambda threshold: vx.Sounds(threshold=threshold))(np.array([0, 9, 0, 9.0]))
expected = jax.vmap(vx.Sounds.perceive, (0, 0, None))(per_world, square, emitters)
assert_same(vx.sharded(per_world, explicit).perceive(square, emitters), expected)
nobody = vx.Agents.create([])
assert vx.sharded(sense, explicit).perceive(nobody, emitters).index.shape == (0,)

if not sys.argv[1:]:
    # Again there are as many sources as agents, so that `presence` looks like a row for each.
    few, shouts, presence = vx.Agents.create(points(7)), vx.Emitters.create(points(7)), rng.random(7, np.float32)

    def hearers(threshold, presence, share_out):
        soft = share_out(vx.tuning.smooth(sense.configure(threshold=threshold), 1, k=2))
        return soft.chance(few, shouts, walls, presence=presence).sum()

    slopes = jax.jit(jax.value_and_grad(hearers, (0, 1)), static_argnums=2)
    spread, single = (slopes(0.1, presence, way) for way in (lambda soft: vx.sharded(soft, grid), lambda soft: soft))
    jax.tree.map(lambda *both: np.testing.assert_allclose(*both, rtol=1e-4), spread, single)

# Two rows are what each of the four devices would take for its own agents'.
with pytest.raises(ValueError, match=r"Threshold must be a scalar or have shape \[8\]"):
    vx.sharded(sense.configure(threshold=[0, 1]), explicit).perceive(crowd, emitters)
with pytest.raises(ValueError, match="sense has 4 rows, which could be for the worlds or for their agents"):
    vx.sharded(sense.configure(threshold=[0, 9, 0, 9]), explicit).perceive(square, emitters)
with pytest.raises(ValueError, match="dt must be zero or more"):
    vx.sharded(sense, explicit).tick(sense.init(crowd), crowd, emitters, dt=-1)

print("agreed on", jax.device_count(), "devices in", jax.process_count())
