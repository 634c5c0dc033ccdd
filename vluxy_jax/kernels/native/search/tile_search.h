// Finds what some lanes of a tile hear. Walls only lower loudness, so the open-air loudness bounds a source: take
// sources best first, and stop when none that is left can win. Each step is a call of its own, so that a CPU can
// advance many searches together.
#pragma once

#include "search/tile.h"

namespace vluxy {

// `Candidates` is the device's queue of the sources and nodes that might still win.
template <class Tile, class Candidates>
class TileSearch {
 public:
  // `box` is round the listeners in `lanes`. The search has no candidates until some are offered.
  VLUXY_FN void start(Tile& tile, Mask lanes, const Box& box, const SourceTree& tree, const PairMask& mask) {
    mask_ = &mask;
    tile_ = &tile;
    tree_ = &tree;
    lanes_ = lanes;
    box_ = box;
    floor_ = Hits::kNoLoudness;
    channels_ = bits_in_any(tile.options.attention.channels, lanes);
    wasted_ = 0;
    patience_ = count_of(lanes) == 1 ? kEndless : 2 * kCostOfALoneSearch;
    stragglers = 0;
    packet.rays.origin = tile.position;
    packet.limit = tile.limit;
    packet.body = tile.body;
    keenest_ = {lowest(select(lanes, tile.options.ear.threshold, kInfinity)),
                highest(select(lanes, tile.options.ear.range, 0.0f))};
    candidates.reset(tree, box);
  }

  template <class Law>
  VLUXY_FN void offer_tree() {
    for (int number = 0; number < tree_->blocks(tree_->top()); ++number) {
      open<Law>(tree_->top(), number);
    }
  }

  template <class Law, class Block>
  VLUXY_FN void offer(const Block& block, int level, int number) {
    Mask wanted = used_lanes(block, channels_);
    if constexpr (std::is_same_v<Block, SourceBlock>) {
      wanted = patience_ == kEndless ? tile_->attended_by(first_of(lanes_), *mask_, block, wanted) : wanted;
    }
    const Hits best = best_case<Law>(block, AllLanes{}, Boxes::all(box_));
    candidates.push({&block, level, number}, best, wanted & Law::is_audible(keenest_, best.loudness, best.distance));
  }

  // The loudness of the weakest result in any lane.
  VLUXY_FN float floor() const { return floor_; }

  // Moves on to the next source. False when none is left that is about as loud as `wanted`, which is at least `floor`.
  // Each turn takes a candidate for good, and adds only ones of a lower level, so it ends.
  template <class Law>
  VLUXY_HOT bool advance(float wanted) {
    const auto farthest = [&] {
      const Hits& weakest = tile_->weakest();
      return highest(select(lanes_ & (weakest.loudness == floor_), weakest.distance, 0.0f));
    };
    if (wasted_ >= patience_ && gives_up(wanted)) {
      return false;
    }
    for (BlockRef ref; candidates.template pop<Law>(wanted, floor_, farthest, ref, lane_);) {
      if (ref.level == 0) {
        sources_ = static_cast<const SourceBlock*>(ref.block);
        return true;
      }
      const auto& nodes = *static_cast<const NodeBlock*>(ref.block);
      if (any(could_win<Law>(best_case<Law>(nodes, OneLane{lane_}, {tile_->position, tile_->position})))) {
        open<Law>(ref.level - 1, ref.number * kLanes + lane_);
      }
    }
    return false;
  }

  // Judges the source in open air. False if it could win in no lane.
  template <class Law>
  VLUXY_FN bool contend() {
    const Hits hits = tile_->template clear_of_walls<Law>(*sources_, lane_);
    live_ = tile_->attends(*mask_, *sources_, lane_, could_win<Law>(hits));
    open_air_ = hits.loudness;
    packet.rays.length = hits.distance;
    packet.target = sources_->target(lane_);
    packet.total = {};
    const bool contends = any(live_);
    wasted_ += !contends;
    return contends;
  }

  // Readies the packet for an index of walls. False if none of its rays could meet them.
  template <class Law>
  VLUXY_FN bool aim(const WallLayout& walls) {
    packet.rays.counted = max(packet.rays.length - tile_->options.margins[walls.margin], 0.0f);
    packet.lanes =
        (walls.sum == kOfWeights ? live_ & tile_->sees_walls : begin<Law>(walls.sum)) & (packet.rays.counted > 0.0f);
    return any(packet.lanes);
  }

  // Which lanes would rank the source if the packet met no more of these walls.
  template <class Law>
  VLUXY_FN Mask could_still_win(const WallLayout& walls) const {
    return live_ & could_win<Law>(walls.sum == kOfLosses ? behind_losses() : behind_walls());
  }

  // Ranks the source, once its packet has been traced.
  template <class Law>
  VLUXY_FN void conclude() {
    const Hits hits = behind_walls();
    tile_->insert(hits, live_ & could_win<Law>(hits));
    floor_ = lowest(select(lanes_, tile_->weakest().loudness, kInfinity));
  }

  Packet packet;
  Candidates candidates;
  uint32_t stragglers;  // a bit for each lane that it gave up on, which must be searched for again alone

 private:
  static constexpr int kCostOfALoneSearch = 16;  // in sources that no lane wanted
  static constexpr int kEndless = INT32_MAX;     // the patience of a lone search

  // A lane that hears little, through its focus, channels or options, would drag the tile through every source.
  // Alone it passes over what it does not attend to. So give up once the waste would have paid for that.
  VLUXY_FN bool gives_up(float wanted) {
    const Mask unfinished = lanes_ & (tile_->weakest().loudness <= std::max(candidates.loudest(), wanted));
    patience_ = wasted_ + kCostOfALoneSearch;
    stragglers = wasted_ > kCostOfALoneSearch * count_of(unfinished) ? unfinished.bits() : 0;
    return stragglers != 0;
  }

  template <class Law>
  VLUXY_FN void open(int level, int number) {
    if (level == 0) {
      offer<Law>(tree_->sources(number), level, number);
    } else {
      offer<Law>(tree_->nodes(level, number), level, number);
    }
  }

  template <class Law>
  VLUXY_FN Mask could_win(const Hits& hits) const {
    return lanes_ & tile_->template would_rank<Law>(hits);
  }

  // The packet's total holds the losses until they are all known, and they are then taken off the open air. Returns
  // the lanes that this sum concerns.
  template <class Law>
  VLUXY_FN Mask begin(Sum sum) {
    if (sum == kOfLosses) {
      packet.limit = loss_to_fall(open_air_, max(tile_->options.ear.threshold, tile_->weakest().loudness));
      return live_;
    }
    const Hits hits = behind_losses();
    live_ = live_ & could_win<Law>(hits);
    open_air_ = hits.loudness;
    packet.limit = tile_->limit;
    packet.total = {};
    return live_ & tile_->sees_walls;
  }

  VLUXY_FN Hits behind_losses() const {
    return {sources_->row[lane_], less_by(open_air_, packet.walls()), packet.rays.length, 0.0f};
  }

  VLUXY_FN Hits behind_walls() const {
    const Hits clear = {sources_->row[lane_], open_air_, packet.rays.length, 0.0f};
    return arrive(clear, tile_->options.occlusion, select(live_ & tile_->sees_walls, packet.walls(), 0.0f));
  }

  Floats open_air_;
  Ear keenest_;
  Mask lanes_, live_;
  int32_t channels_;  // those of any lane
  int wasted_;        // sources that no lane wanted
  int patience_;      // how many of those it takes to think of giving up
  const PairMask* mask_;
  Tile* tile_;
  const SourceTree* tree_;
  const SourceBlock* sources_;
  int lane_;
  Box box_;
  float floor_;
};

}  // namespace vluxy
