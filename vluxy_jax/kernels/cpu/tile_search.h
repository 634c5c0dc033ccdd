// Finds what a tile hears. Walls only lower loudness, so the open-air loudness bounds a source: take sources best
// first, and stop when none that is left can win.
#pragma once

#include "shortlist.h"
#include "tile.h"

namespace vluxy {

// What one thread needs in order to search.
struct Workbench {
  Tile tile;
  Shortlist shortlist;
  Candidates candidates;
  Tracer tracer;
};

template <class Law>
class TileSearch {
 public:
  // With `shortlisted`, the bench's shortlist holds every source that the tile could hear.
  TileSearch(const World& world, const SourceTree& tree, Workbench& bench, bool shortlisted)
      : world_(world), tree_(tree), bench_(bench), tile_(bench.tile), shortlisted_(shortlisted) {}

  void run() {
    const Box box = Box::around(tile_.position, tile_.lanes);
    if (!is_scattered(box)) {
      search(tile_.lanes, box);
      return;
    }
    const Row<float> x = tile_.position.axis[0], y = tile_.position.axis[1], z = tile_.position.axis[2];
    for_each_lane(tile_.lanes, [&](int lane) { search(lane_numbers() == lane, Box::at(x[lane], y[lane], z[lane])); });
  }

 private:
  static constexpr int kMostLeavesInTile = 9;

  // Listeners with many sources between them share none, and are better searched for one at a time.
  bool is_scattered(const Box& box) const {
    if (shortlisted_ || tree_.top() == 0 || !(box.extent(0) + box.extent(1) + box.extent(2) > 0)) {
      return false;
    }
    int budget = kMostLeavesInTile;
    for (int number = 0; number < tree_.blocks(tree_.top()) && budget >= 0; ++number) {
      count_leaves_in(Boxes::all(box), tree_.top(), number, budget);
    }
    return budget < 0;
  }

  void count_leaves_in(const Boxes& box, int level, int number, int& budget) const {
    const NodeBlock& nodes = tree_.nodes(level, number);
    Mask overlaps = used_lanes(nodes);
    for (int i = 0; i < 3; ++i) {
      overlaps = overlaps & (nodes.low[i].all() <= box.high.axis[i]) & (box.low.axis[i] <= nodes.high[i].all());
    }
    if (level == 1) {
      budget -= count_of(overlaps);
      return;
    }
    for_each_lane(overlaps, [&](int lane) {
      if (budget >= 0) {
        count_leaves_in(box, level - 1, number * kLanes + lane, budget);
      }
    });
  }

  void search(Mask lanes, const Box& box) {
    lanes_ = lanes;
    box_ = Boxes::all(box);
    keenest_ = {lowest(select(lanes, tile_.ear.threshold, kInfinity)), highest(select(lanes, tile_.ear.range, 0.0f))};
    bench_.candidates.reset(box.extent(0) + box.extent(1) + box.extent(2));
    if (shortlisted_) {
      for (int i = 0; i < bench_.shortlist.size(); ++i) {
        offer(bench_.shortlist[i], 0, i);
      }
    } else {
      for (int number = 0; number < tree_.blocks(tree_.top()); ++number) {
        open(tree_.top(), number);
      }
    }
    Floor floor;
    BlockRef ref;
    for (int lane; bench_.candidates.pop(floor, ref, lane);) {
      if (ref.level > 0) {
        const auto& nodes = *static_cast<const NodeBlock*>(ref.block);
        if (any(could_win(best_case<Law>(nodes, OneLane{lane}, {tile_.position, tile_.position})))) {
          open(ref.level - 1, ref.number * kLanes + lane);
        }
      } else if (judge(*static_cast<const SourceBlock*>(ref.block), lane)) {
        floor = tile_.floor(lanes);
      }
    }
  }

  void open(int level, int number) {
    if (level == 0) {
      offer(tree_.sources(number), level, number);
    } else {
      offer(tree_.nodes(level, number), level, number);
    }
  }

  template <class Block>
  void offer(const Block& block, int level, int number) {
    const Hits best = best_case<Law>(block, AllLanes{}, box_);
    const Mask audible = used_lanes(block) & Law::is_audible(keenest_, best.loudness, best.distance);
    bench_.candidates.push({&block, level, number}, best, audible);
  }

  Mask could_win(const Hits& hits) const {
    return lanes_ & Law::is_audible(tile_.ear, hits.loudness, hits.distance) & outranks(hits, tile_.weakest());
  }

  // Tries one source on every lane. True if any lane ranked it.
  bool judge(const SourceBlock& sources, int lane) {
    const Target target = {{sources.x[lane], sources.y[lane], sources.z[lane]}, sources.part[lane]};
    const Points& at = tile_.position;
    const Floats distance =
        length(at.axis[0] - target.position[0], at.axis[1] - target.position[1], at.axis[2] - target.position[2]);
    Hits hits = {sources.row[lane], open_air<Law>(sources, OneLane{lane}, distance), distance, 0.0f};
    Mask live = could_win(hits);
    if (!any(live)) {
      return false;
    }
    live = allowed(live & tile_.attention.covers(sources.channels[lane], sources.owner[lane], hits.row),
                   sources.row[lane]);
    const Packet packet = {{at, distance, distance - tile_.margin}, tile_.limit, tile_.body};
    const Mask casts = live & tile_.sees_walls & (packet.rays.counted > 0.0f);
    if (any(casts)) {
      const auto behind = [&](Floats walls) {
        return Hits{hits.row, hits.loudness * muffle(tile_.occlusion, walls), distance, walls};
      };
      Mask survives = casts;
      const Floats walls =
          bench_.tracer.count(packet, target, survives, [&](Floats so_far) { return could_win(behind(so_far)); });
      hits = behind(select(survives, walls, 0.0f));
      live = live & (survives | !casts) & could_win(hits);
    }
    tile_.insert(hits, live);
    return any(live);
  }

  // Applies the caller's Filter or Accept mask.
  Mask allowed(Mask lanes, int32_t source) const {
    if (world_.mask == nullptr) {
      return lanes;
    }
    uint32_t bits = 0;
    for_each_lane(lanes, [&](int lane) {
      bits |= uint32_t{world_.mask[tile_.row[lane] * world_.sources.position.size + source] != 0} << lane;
    });
    return Mask::from_bits(bits);
  }

  const World& world_;
  const SourceTree& tree_;
  Workbench& bench_;
  Tile& tile_;
  const bool shortlisted_;
  Mask lanes_;
  Boxes box_;
  Ear keenest_;
};

}  // namespace vluxy
