// Searches for a group of neighbouring tiles, which share a shortlist and advance in step.
#pragma once

#include "cpu/batch_tracer.h"
#include "cpu/listed_search.h"
#include "cpu/tracer.h"

namespace vluxy {

class GroupSearch {
 public:
  static constexpr int kTiles = BatchTracer::kMostPackets;

  // Searches for the tiles `begin..end`, and writes their results.
  template <class Law>
  void run(const World& world, const SortedWorld& sorted, const Ear& keenest, int64_t begin, int64_t end) {
    const SourceTree& tree = sorted.tree;
    const int tiles = static_cast<int>(end - begin);
    Box boxes[kTiles], group;
    for (int i = 0; i < tiles; ++i) {
      tiles_[i].load(world, sorted.listeners.block(begin + i));
      sorted.outcomes.expect(tiles_[i].row);
      boxes[i] = Box::around(tiles_[i].position, tiles_[i].lanes);
      group.include(boxes[i]);
    }
    Shortlist* shortlist =
        tree.top() > 0 && shortlist_.gather<Law>(tree, group, tiles, keenest) ? &shortlist_ : nullptr;

    uint32_t scattered = 0;
    int searches = 0;
    for (int i = 0; i < tiles; ++i) {
      if (shortlist == nullptr && tree.has_many_within(boxes[i], kMostLeavesWithin)) {
        scattered |= 1u << i;
      } else {
        searches_[searches++].start<Law>(tiles_[i], tiles_[i].lanes, boxes[i], tree, shortlist);
      }
    }
    finish<Law>(world, sorted, searches);
    // Listeners with many sources between them share none, and are better searched for one by one.
    for_each_lane(Mask::from_bits(scattered), [&](int i) {
      Tile& tile = tiles_[i];
      const Row<float> x = tile.position.axis[0], y = tile.position.axis[1], z = tile.position.axis[2];
      for_each_lane(tile.lanes, [&](int lane) {
        searches_[lane].start<Law>(tile, lane_numbers() == lane, Box::at(x[lane], y[lane], z[lane]), tree, nullptr);
      });
      finish<Law>(world, sorted, count_of(tile.lanes));
    });
    for (int i = 0; i < tiles; ++i) {
      sorted.store(tiles_[i]);
    }
  }

 private:
  static constexpr int kMostLeavesWithin = 3;

  // Copies the searches that pass a test, with no branch on it.
  template <class Test>
  static int filter(ListedSearch* const* from, int count, ListedSearch** to, const Test& passes) {
    int kept = 0;
    for (int i = 0; i < count; ++i) {
      ListedSearch* search = from[i];
      to[kept] = search;
      kept += passes(*search);
    }
    return kept;
  }

  template <class Law>
  void finish(const World& world, const SortedWorld& sorted, int count) {
    ListedSearch *unfinished[kTiles], *contending[kTiles], *casting[kTiles];
    for (int i = 0; i < count; ++i) {
      unfinished[i] = &searches_[i];
    }
    while ((count = filter(unfinished, count, unfinished, [](ListedSearch& s) { return s.advance<Law>(); })) > 0) {
      const int contenders =
          filter(unfinished, count, contending, [&](ListedSearch& s) { return s.contend<Law>(world.mask); });
      for (int i = 0; i < world.indexes; ++i) {
        const WallIndex& index = sorted.walls[i];
        const int casts =
            filter(contending, contenders, casting, [&](ListedSearch& s) { return s.aim(*index.layout); });
        if (casts > 0) {
          cast<Law>(index, casting, casts);
        }
      }
      for (int i = 0; i < contenders; ++i) {
        contending[i]->conclude<Law>();
      }
    }
  }

  template <class Law>
  void cast(const WallIndex& index, ListedSearch* const* searches, int count) {
    Packet* packets[kTiles];
    for (int i = 0; i < count; ++i) {
      packets[i] = &searches[i]->packet;
    }
    for_each_lane(Mask::from_bits(batch_tracer_.trace(index, packets, count)), [&](int i) {
      tracer_.trace(index, *packets[i], [&] { return searches[i]->could_still_win<Law>(); });
    });
  }

  Tile tiles_[kTiles];
  ListedSearch searches_[kTiles];
  Shortlist shortlist_;
  BatchTracer batch_tracer_;
  Tracer tracer_;
};

}  // namespace vluxy
