// The search of a tile on a CPU, which takes its sources from its group's shortlist if there is one.
#pragma once

#include "cpu/candidates.h"
#include "cpu/shortlist.h"
#include "cpu/sorted_world.h"
#include "search/tile_search.h"

namespace vluxy {

class ListedSearch : public TileSearch<Tile, Candidates> {
 public:
  // A `shortlist`, if there is one, holds every source that the tile could hear.
  template <class Law>
  void start(Tile& tile, Mask lanes, const Box& box, const SourceTree& tree, const PairMask& mask,
             Shortlist* shortlist) {
    TileSearch::start(tile, lanes, box, tree, mask);
    shortlist_ = shortlist;
    offered_ = 0;
    if (shortlist != nullptr) {
      offer_more<Law>();
    } else {
      offer_tree<Law>();
    }
  }

  // Moves on to the next source. False when the search is over.
  template <class Law>
  bool advance() {
    for (;; offer_more<Law>()) {
      const bool has_more =
          shortlist_ != nullptr && offered_ < shortlist_->size() && shortlist_->ceiling(offered_) >= floor();
      if (TileSearch::advance<Law>(has_more ? shortlist_->ceiling(offered_) : floor())) {
        return true;
      }
      if (!has_more || stragglers != 0) {
        return false;
      }
    }
  }

 private:
  static constexpr int kBlocksPerOffer = 3;

  template <class Law>
  void offer_more() {
    for (const int end = std::min(offered_ + kBlocksPerOffer, shortlist_->size()); offered_ < end; ++offered_) {
      offer<Law>(shortlist_->block(offered_), 0, offered_);
    }
  }

  Shortlist* shortlist_;
  int offered_;
};

}  // namespace vluxy
