// Finds what some lanes of a tile hear. Walls only lower loudness, so the open-air loudness bounds a source: take
// sources best first, and stop when none that is left can win. Each step is a call of its own, so that many
// searches can advance together.
#pragma once

#include "candidates.h"
#include "shortlist.h"
#include "tile.h"

namespace vluxy {

class TileSearch {
 public:
  // A `shortlist`, if there is one, holds every source that the tile could hear.
  template <class Law>
  void start(Tile& tile, Mask lanes, const Box& box, const SourceTree& tree, Shortlist* shortlist) {
    tile_ = &tile;
    tree_ = &tree;
    lanes_ = lanes;
    box_ = box;
    floor_ = Hits::kNoLoudness;
    shortlist_ = shortlist;
    offered_ = 0;
    packet.rays.origin = tile.position;
    packet.limit = tile.limit;
    packet.body = tile.body;
    keenest_ = {lowest(select(lanes, tile.ear.threshold, kInfinity)), highest(select(lanes, tile.ear.range, 0.0f))};
    candidates_.reset(box.extent(0) + box.extent(1) + box.extent(2));
    if (shortlist != nullptr) {
      offer_more<Law>();
    } else {
      for (int number = 0; number < tree.blocks(tree.top()); ++number) {
        open<Law>(tree.top(), number);
      }
    }
  }

  // Moves on to the next source. False when the search is over.
  template <class Law>
  bool advance() {
    const auto farthest = [&] {
      const Hits& weakest = tile_->weakest();
      return highest(select(lanes_ & (weakest.loudness == floor_), weakest.distance, 0.0f));
    };
    for (BlockRef ref;;) {
      const bool has_more =
          shortlist_ != nullptr && offered_ < shortlist_->size() && shortlist_->ceiling(offered_) >= floor_;
      if (!candidates_.pop(has_more ? shortlist_->ceiling(offered_) : floor_, floor_, farthest, ref, lane_)) {
        if (!has_more) {
          return false;
        }
        offer_more<Law>();
        continue;
      }
      if (ref.level == 0) {
        sources_ = static_cast<const SourceBlock*>(ref.block);
        return true;
      }
      const auto& nodes = *static_cast<const NodeBlock*>(ref.block);
      if (any(could_win<Law>(best_case<Law>(nodes, OneLane{lane_}, {tile_->position, tile_->position})))) {
        open<Law>(ref.level - 1, ref.number * kLanes + lane_);
      }
    }
  }

  // Judges the source in open air. False if it could win in no lane.
  template <class Law>
  bool contend(const World& world) {
    const Hits hits = tile_->in_open_air<Law>(*sources_, lane_);
    live_ = tile_->attends(world, *sources_, lane_, could_win<Law>(hits));
    open_air_ = hits.loudness;
    packet.rays.length = hits.distance;
    packet.rays.counted = hits.distance - tile_->margin;
    packet.target = sources_->target(lane_);
    packet.lanes = live_ & tile_->sees_walls & (packet.rays.counted > 0.0f);
    packet.total = {};
    return any(live_);
  }

  // Which lanes would rank the source if the packet met no more walls.
  template <class Law>
  Mask could_still_win() const {
    return live_ & could_win<Law>(behind_walls());
  }

  // Ranks the source, once its packet has been traced.
  template <class Law>
  void conclude() {
    const Hits hits = behind_walls();
    tile_->insert(hits, live_ & could_win<Law>(hits));
    floor_ = lowest(select(lanes_, tile_->weakest().loudness, kInfinity));
  }

  Packet packet;

 private:
  static constexpr int kBlocksPerOffer = 3;

  template <class Law>
  void offer_more() {
    for (const int end = std::min(offered_ + kBlocksPerOffer, shortlist_->size()); offered_ < end; ++offered_) {
      offer<Law>(shortlist_->block(offered_), 0, offered_);
    }
  }

  template <class Law>
  void open(int level, int number) {
    if (level == 0) {
      offer<Law>(tree_->sources(number), level, number);
    } else {
      offer<Law>(tree_->nodes(level, number), level, number);
    }
  }

  template <class Law, class Block>
  void offer(const Block& block, int level, int number) {
    const Hits best = best_case<Law>(block, AllLanes{}, Boxes::all(box_));
    const Mask audible = used_lanes(block) & Law::is_audible(keenest_, best.loudness, best.distance);
    candidates_.push({&block, level, number}, best, audible);
  }

  template <class Law>
  Mask could_win(const Hits& hits) const {
    return lanes_ & tile_->would_rank<Law>(hits);
  }

  Hits behind_walls() const {
    const Floats walls = packet.walls();
    return {sources_->row[lane_], open_air_ * muffle(tile_->occlusion, walls), packet.rays.length, walls};
  }

  Floats open_air_;
  Ear keenest_;
  Mask lanes_, live_;
  Tile* tile_;
  const SourceTree* tree_;
  const SourceBlock* sources_;
  int lane_;
  Box box_;
  float floor_;  // the loudness of the weakest result in any lane
  Shortlist* shortlist_;
  int offered_;
  Candidates candidates_;
};

}  // namespace vluxy
