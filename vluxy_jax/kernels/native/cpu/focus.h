// Listeners who attend to one owner. The tree of sources knows nothing of owners, so they go through a list instead.
#pragma once

#include "cpu/sorted_world.h"
#include "cpu/tracer.h"

namespace vluxy {

// Searches for the lanes of a tile that focus on an owner with few sources, and returns those lanes.
template <class Law>
Mask search_by_focus(const World& world, const SortedWorld& sorted, Tracer& tracer, Tile& tile) {
  const Row<int32_t> focus = tile.options.attention.focus, listener = tile.row;
  Row<int32_t> next = Ints(OwnerLists::kEnd);
  for_each_lane(tile.lanes & (-1 < focus.all()), [&](int lane) { next[lane] = sorted.owners.first(focus[lane]); });
  const Mask served = tile.lanes & (-1 < focus.all()) & !(next.all() == OwnerLists::kTooMany);
  const auto has_losses = [](const WallIndex& index) { return index.layout->sum == kOfLosses; };
  const int losses = static_cast<int>(std::count_if(sorted.walls, sorted.walls + world.indexes, has_losses));

  for (Mask lanes; any(lanes = served & (-1 < next.all()));) {
    const Row<int32_t> row = max(next.all(), 0);
    Row<float> x, y, z;
    uint32_t allowed = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      const float* at = sorted.sources->position[row[lane]];
      x[lane] = at[0], y[lane] = at[1], z[lane] = at[2];
      next[lane] = next[lane] < 0 ? next[lane] : sorted.owners.after(row[lane]);
      allowed |= uint32_t{!world.mask.flags || world.mask.flags[listener[lane] * world.mask.sources + row[lane]]}
                 << lane;
    }
    SourceBlock block;
    fill(block, *sorted.sources, {{{x.all(), y.all(), z.all()}}, row.all(), lanes});
    const Points& ears = tile.position;
    const Floats distance = length(ears.axis[0] - x.all(), ears.axis[1] - y.all(), ears.axis[2] - z.all());
    Hits clear = in_open_air<Law>(block, AllLanes{}, distance);
    lanes = Mask::from_bits(allowed) & tile.would_rank<Law>(clear) &
            tile.options.attention.covers(block.channels.all(), block.owner.all(), row.all());

    const auto add_up = [&](int first, int stop, Mask among, Floats limit) {
      Row<float> sums = Floats(0.0f);
      for_each_lane(among, [&](int lane) {
        const auto own = [lane](auto values) { return lane_of(values, lane); };
        Weight total;
        for (int i = first; i < stop; ++i) {
          const float counted = own(distance) - own(tile.options.margins[sorted.walls[i].layout->margin]);
          const Ray ray = {{own(ears.axis[0]), own(ears.axis[1]), own(ears.axis[2])},
                           own(distance),
                           counted,
                           own(limit),
                           own(tile.body)};
          total += ray.can_meet_walls() ? tracer.count(sorted.walls[i], ray, block.target(lane)) : Weight{};
        }
        sums[lane] = total.up_to(own(limit));
      });
      return sums.all();
    };
    if (losses > 0) {
      clear.loudness = less_by(clear.loudness, add_up(0, losses, lanes, kInfinity));
      lanes = lanes & tile.would_rank<Law>(clear);
    }
    const Floats walls = add_up(losses, world.indexes, lanes & tile.sees_walls, tile.limit);
    const Hits hits = arrive(clear, tile.options.occlusion, walls);
    tile.insert(hits, lanes & tile.would_rank<Law>(hits));
  }
  return served;
}

}  // namespace vluxy
