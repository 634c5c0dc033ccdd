// The search for a small world, such as one of a batch of arenas. Its listeners share no neighbourhood, so each lane
// takes the sources in its own order.
#pragma once

#include "cpu/few_walls.h"
#include "cpu/sorted_world.h"

namespace vluxy {

class SmallSearch {
 public:
  static bool suits(const World& world, const Sources& sources, const WallIndex& first) {
    const WallLayout& layout = *first.layout;
    const bool has_few_walls =
        world.indexes <= 1 + (layout.sum == kOfLosses) && layout.levels == 0 && !layout.is_terrain;
    return world.listeners.position.size <= 4 * kLanes && sources.position.size <= kMostSources && has_few_walls;
  }

  template <class Law>
  void run(const World& world, const SortedWorld& sorted) {
    const SourceTree& tree = sorted.tree;
    const bool has_losses = world.indexes == 2;
    Shapes::with(sorted.walls[0].layout->shape, [&](auto shape) {
      const FewWalls<decltype(shape)> walls(sorted.walls[has_losses], has_losses ? sorted.walls : nullptr,
                                            heights(sorted));
      for (int s = 0; s < sorted.live_sources(); ++s) {
        const Target target = tree.sources(s / kLanes).target(s % kLanes);
        walls.localize(target.everywhere(), targets_[s]);
        parts_[s] = target.part;
      }
      for (int64_t number = 0; number < blocks_for(sorted.listeners.size()); ++number) {
        tile_.load(world, world.results, sorted.listeners.block(number));
        search<Law>(world, sorted, walls);
        sorted.store(tile_);
      }
    });
  }

 private:
  static constexpr int kMostSources = 32;

  // A source as each lane would hear it in open air. The key orders a lane's sources, and ends in the source's number.
  struct Pairs {
    Row<float> loudness, distance;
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
    casts_ = walls.have_losses() ? tile_.lanes : tile_.lanes & tile_.sees_walls;
    for_each_lane(casts_, [&](int lane) { walls.localize({{x[lane], y[lane], z[lane]}}, origins_[lane]); });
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
      const Hits hits = judge(walls, best & (kMostSources - 1), live);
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
      const Floats loudness = pairs.loudness.all();
      const Mask is_nearer = (loudness == weakest.loudness) & (pairs.distance.all() <= weakest.distance);
      const Mask contends = (pairs.key < taken) & ((loudness > weakest.loudness) | is_nearer);
      best = select(contends, max(best, pairs.key), best);
      waiting[kept] = &pairs;
      kept += any(contends & (kNoKey < pairs.key));
    }
    count = kept;
    return best;
  }

  // How each live lane hears a source of its own.
  template <class Walls>
  VLUXY_FN Hits judge(const Walls& walls, const Row<int32_t>& source, Mask live) const {
    const Row<float> margin = tile_.options.margins[Walls::kMargin];
    const Row<int32_t> body = tile_.body;
    const uint32_t casts = casts_.bits();
    Row<float> loudness = Floats(0.0f), distance = loudness;
    Row<int32_t> row = Ints(0);
    LocalRay rays[kLanes];
    int lanes[kLanes], size = 0;
    for_each_lane(live, [&](int lane) {
      const int s = source[lane];
      row[lane] = pairs_[s].row;
      loudness[lane] = pairs_[s].loudness[lane];
      const float length = distance[lane] = pairs_[s].distance[lane];
      rays[size] = {&origins_[lane], &targets_[s], length, length - margin[lane], body[lane], parts_[s]};
      lanes[size] = lane;
      size += (casts >> lane & 1) & (length - margin[lane] > 0);
    });
    Weight weights[kLanes];
    const auto by_lane = [&](const Weight* sums) {
      Row<float> totals = Floats(0.0f);
      for (int n = 0; n < size; ++n) {
        totals[lanes[n]] = sums[n].coarse + sums[n].fine;
      }
      return totals.all();
    };
    Hits clear = {row.all(), loudness.all(), distance.all(), 0.0f};
    if (walls.have_losses()) {
      Weight losses[kLanes];
      walls.count(rays, size, weights, losses);
      clear.loudness = less_by(clear.loudness, by_lane(losses));
    } else {
      walls.count(rays, size, weights, nullptr);
    }
    return arrive(clear, tile_.options.occlusion, select(tile_.sees_walls, min(by_lane(weights), tile_.limit), 0.0f));
  }

  static constexpr int32_t kNoKey = -1;

  Tile tile_;
  Mask casts_;  // the lanes to which walls matter
  Pairs pairs_[kMostSources];
  Local origins_[kLanes], targets_[kMostSources];
  int32_t parts_[kMostSources];
};

}  // namespace vluxy
