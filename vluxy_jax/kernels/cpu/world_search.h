// One world's tick: sort the listeners into tiles, build the tree of sources, and search a group of tiles at a time.
#pragma once

#include "tile_search.h"

namespace vluxy {

// What a world's threads share.
struct Workshop {
  SpatialSort listeners;
  SourceTree tree;
};

constexpr int kTilesPerGroup = 16;

inline void simplify(Listeners& listeners) {
  for (auto* column : {&listeners.channels, &listeners.body, &listeners.ignore, &listeners.focus}) {
    simplify(*column);
  }
}

inline void simplify(Sources& sources) {
  for (auto* column : {&sources.channels, &sources.owner, &sources.part}) {
    simplify(*column);
  }
}

// An ear that hears all that any of the listeners does.
inline Ear keenest_ear(const Listeners& listeners) {
  Ear ear = {kInfinity, 0.0f};
  for (int64_t first = 0; first < listeners.threshold.size; first += kLanes) {
    ear.threshold = min(ear.threshold, run_at(listeners.threshold, first));
  }
  for (int64_t first = 0; first < listeners.range.size; first += kLanes) {
    ear.range = max(ear.range, run_at(listeners.range, first));
  }
  return {lowest(ear.threshold), highest(ear.range)};
}

inline void fill_with_silence(const Results& results, int64_t listeners) {
  std::fill_n(results.row, listeners * results.k, -1);
  std::fill_n(results.loudness, listeners * results.k, 0.0f);
  std::fill_n(results.distance, listeners * results.k, kInfinity);
  std::fill_n(results.walls, listeners * results.k, 0.0f);
}

template <class Law>
void search_group(const World& world, const Workshop& shop, const Ear& keenest, int64_t begin, int64_t end,
                  Workbench& bench) {
  SpotBlock tiles[kTilesPerGroup];
  Boxes group = Boxes::empty();
  for (int64_t tile = begin; tile < end; ++tile) {
    tiles[tile - begin] = shop.listeners.block(tile);
    group.include(tiles[tile - begin].position, tiles[tile - begin].lanes);
  }
  const bool shortlisted = shop.tree.top() > 0 && bench.shortlist.gather<Law>(shop.tree, group.merged(), keenest);
  bench.tracer.use(world.walls);
  for (int64_t tile = begin; tile < end; ++tile) {
    bench.tile.load(world, tiles[tile - begin]);
    TileSearch<Law>(world, shop.tree, bench, shortlisted).run();
    bench.tile.store(world.results);
  }
}

// `bench` is for the calling thread, and is used when the team is that thread alone.
template <class Law>
void search_world(World world, Workshop& shop, Workbench& bench, const Team& team) {
  if (world.listeners.position.size > kTilesPerGroup * kLanes) {
    simplify(world.listeners);
    simplify(world.sources);
  }
  shop.listeners.sort(world.listeners.position, world.listeners.channels, team);
  shop.tree.build<Law>(world.sources, team);
  if (shop.listeners.size() < world.listeners.position.size) {
    fill_with_silence(world.results, world.listeners.position.size);
  }
  const Ear keenest = keenest_ear(world.listeners);
  team.for_runs(blocks_for(shop.listeners.size()), kTilesPerGroup, [&](int64_t begin, int64_t end) {
    if (team.size() == 1) {
      search_group<Law>(world, shop, keenest, begin, end, bench);
    } else {
      search_group<Law>(world, shop, keenest, begin, end, *Borrowed<Workbench>());
    }
  });
}

}  // namespace vluxy
