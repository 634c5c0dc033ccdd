// The search for a small world, such as one of a batch of arenas. Its listeners share no neighbourhood, so each lane
// takes the sources in its own order.
#pragma once

#include "cpu/few_walls.h"
#include "cpu/sorted_world.h"

namespace vluxy {

class SmallSearch {
 public:
  static bool suits(const World& world, const Sources& sources, const WallIndex& first) {
    const bool has_few_walls = world.indexes <= 1 && first.layout->levels == 0;
    return world.listeners.position.size <= 4 * kLanes && sources.position.size <= kMostSources && has_few_walls;
  }

  template <class Law>
  void run(const World& world, const SortedWorld& sorted) {
    const SourceTree& tree = sorted.tree;
    Shapes::with(sorted.walls[0].layout->shape, [&](auto shape) {
      const FewWalls<decltype(shape)> walls(sorted.walls[0], heights(sorted));
      for (int s = 0; s < sorted.live_sources(); ++s) {
        const Target target = tree.sources(s / kLanes).target(s % kLanes);
        walls.localize(target.everywhere(), targets_[s]);
        parts_[s] = target.part;
      }
      for (int64_t number = 0; number < blocks_for(sorted.listeners.size()); ++number) {
        tile_.load(world, sorted.listeners.block(number));
        search<Law>(world, sorted, walls);
        sorted.store(tile_);
      }
    });
  }

 private:
  static constexpr int kMostSources = 32;

  // A source as each lane would hear it in open air. The key orders a lane's sources, and ends in the source's number.
  struct Pairs {
    Floats loudness, distance;
    Ints key;
    int32_t row;
  };

  static Heights heights(const SortedWorld& sorted) {
    Floats bottom = kInfinity, top = -kInfinity;
    const auto include = [&](Floats y) {
      bottom = min(bottom, y);
      top = max(top, y);
    };
    for (int64_t number = 0; number < blocks_for(sorted.listeners.size()); ++number) {
      include(sorted.listeners.block(number).position.axis[1]);
    }
    for (int number = 0; number < sorted.tree.blocks(0); ++number) {
      include(sorted.tree.sources(number).y.all());
    }
    return {lowest(bottom), highest(top)};
  }

  template <class Law, class Walls>
  void search(const World& world, const SortedWorld& sorted, const Walls& walls) {
    const Row<float> x = tile_.position.axis[0], y = tile_.position.axis[1], z = tile_.position.axis[2];
    for_each_lane(tile_.lanes & tile_.sees_walls,
                  [&](int lane) { walls.localize({{x[lane], y[lane], z[lane]}}, origins_[lane]); });
    const Pairs* waiting[kMostSources];
    int count = 0;
    Ints best = kNoKey;
    for (int s = 0; s < sorted.live_sources(); ++s) {
      const SourceBlock& sources = sorted.tree.sources(s / kLanes);
      const Hits hits = tile_.clear_of_walls<Law>(sources, s % kLanes);
      const Mask audible = tile_.lanes & Law::is_audible(tile_.options.ear, hits.loudness, hits.distance);
      const Ints key = (promise(hits, 16.0f) & -kMostSources) | s;
      pairs_[s] = {hits.loudness, hits.distance,
                   select(tile_.attends(world.mask, sources, s % kLanes, audible), key, kNoKey),
                   sources.row[s % kLanes]};
      best = max(best, pairs_[s].key);
      waiting[count++] = &pairs_[s];
    }
    for (Mask live; any(live = kNoKey < best);) {
      Hits hits = Hits::none();
      for (int n = 0; n < count; ++n) {
        const Pairs& pairs = *waiting[n];
        hits = select(pairs.key == best, Hits{pairs.row, pairs.loudness, pairs.distance, 0.0f}, hits);
      }
      hits = arrive(hits, tile_.options.occlusion, trace(walls, best & (kMostSources - 1), hits.distance, live));
      tile_.insert(hits, live & tile_.would_rank<Law>(hits));
      best = next_keys(best, waiting, count);
    }
  }

  // Each lane's highest key below `taken`, of the sources that could still win there. Drops those that can nowhere.
  Ints next_keys(Ints taken, const Pairs** waiting, int& count) const {
    const Hits& weakest = tile_.weakest();
    Ints best = kNoKey;
    int kept = 0;
    for (int n = 0; n < count; ++n) {
      const Pairs& pairs = *waiting[n];
      const Mask is_nearer = (pairs.loudness == weakest.loudness) & (pairs.distance <= weakest.distance);
      const Mask contends = (pairs.key < taken) & ((pairs.loudness > weakest.loudness) | is_nearer);
      best = select(contends, max(best, pairs.key), best);
      waiting[kept] = &pairs;
      kept += any(contends & (kNoKey < pairs.key));
    }
    count = kept;
    return best;
  }

  template <class Walls>
  Floats trace(const Walls& walls, const Row<int32_t>& source, const Row<float>& length, Mask live) const {
    const Row<float> counted = length.all() - tile_.options.margins[Walls::kMargin];
    const Row<int32_t> body = tile_.body;
    Row<float> met = Floats(0.0f);
    for_each_lane(live & tile_.sees_walls & (counted.all() > 0.0f), [&](int lane) {
      const int s = source[lane];
      met[lane] = walls.count(origins_[lane], targets_[s], length[lane], counted[lane], body[lane], parts_[s]);
    });
    return min(met.all(), tile_.limit);
  }

  static constexpr int32_t kNoKey = -1;

  Tile tile_;
  Pairs pairs_[kMostSources];
  Local origins_[kLanes], targets_[kMostSources];
  int32_t parts_[kMostSources];
};

}  // namespace vluxy
