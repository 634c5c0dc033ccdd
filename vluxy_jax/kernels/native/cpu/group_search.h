// Searches for a group of neighbouring tiles, which share a shortlist and advance in step.
#pragma once

#include "cpu/batch_tracer.h"
#include "cpu/focus.h"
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
    const int32_t channels = tree.channels();
    Box boxes[kTiles], group;
    uint32_t together[kTiles], alone[kTiles] = {}, in_any = 0;
    for (int i = 0; i < tiles; ++i) {
      Tile& tile = tiles_[i];
      tile.load(world, world.results, sorted.listeners.block(begin + i));
      sorted.outcomes.expect(tile.row);
      Mask lanes = tile.hopeful(channels, world.mask.sources);
      if (sorted.has_owners) {
        lanes = lanes & !search_by_focus<Law>(world, sorted, tracer_, tile);
      }
      in_any |= together[i] = lanes.bits();
      boxes[i] = Box::around(tile.position, lanes);
      group.include(boxes[i]);
    }
    const bool is_listed = in_any != 0 && tree.top() > 0 && shortlist_.gather<Law>(tree, group, tiles, keenest);

    int searches = 0, tile_of[kTiles];
    for (int i = 0; i < tiles; ++i) {
      // Listeners with many sources between them share none, and are better searched for one by one.
      if (together[i] == 0 || (!is_listed && tree.has_many_within(boxes[i], kMostLeavesWithin))) {
        alone[i] = together[i];
      } else {
        tile_of[searches] = i;
        searches_[searches++].start<Law>(tiles_[i], Mask::from_bits(together[i]), boxes[i], tree, world.mask,
                                         is_listed ? &shortlist_ : nullptr);
      }
    }
    finish<Law>(world, sorted, searches);
    for (int n = 0; n < searches; ++n) {
      if ((alone[tile_of[n]] = searches_[n].stragglers) != 0) {
        tiles_[tile_of[n]].forget(Mask::from_bits(searches_[n].stragglers));
      }
    }
    search_alone<Law>(world, sorted, alone, tiles);
    for (int i = 0; i < tiles; ++i) {
      sorted.store(tiles_[i]);
    }
  }

 private:
  static constexpr int kMostLeavesWithin = 3;

  // `lanes` has a bit for each lane of each tile.
  template <class Law>
  void search_alone(const World& world, const SortedWorld& sorted, const uint32_t* lanes, int tiles) {
    int searches = 0;
    for (int i = 0; i < tiles; ++i) {
      for (uint32_t left = lanes[i]; left != 0; left &= left - 1) {
        const int lane = first_bit(left);
        const auto& [x, y, z] = tiles_[i].position.axis;
        const Box at = Box::at(lane_of(x, lane), lane_of(y, lane), lane_of(z, lane));
        searches_[searches++].start<Law>(tiles_[i], lane_numbers() == lane, at, sorted.tree, world.mask, nullptr);
        if (searches == kTiles) {
          finish<Law>(world, sorted, std::exchange(searches, 0));
        }
      }
    }
    finish<Law>(world, sorted, searches);
  }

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
      const int contenders = filter(unfinished, count, contending, [&](ListedSearch& s) { return s.contend<Law>(); });
      for (int i = 0; i < world.indexes; ++i) {
        const WallIndex& index = sorted.walls[i];
        const int casts =
            filter(contending, contenders, casting, [&](ListedSearch& s) { return s.aim<Law>(*index.layout); });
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
      tracer_.trace(index, *packets[i], [&] { return searches[i]->could_still_win<Law>(*index.layout); });
    });
  }

  Tile tiles_[kTiles];
  ListedSearch searches_[kTiles];
  Shortlist shortlist_;
  BatchTracer batch_tracer_;
  Tracer tracer_;
};

}  // namespace vluxy
