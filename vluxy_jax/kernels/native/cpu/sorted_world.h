// A world with its listeners and sources sorted, which its threads share, and the CPU's kind of tile.
#pragma once

#include "cpu/outcomes.h"
#include "cpu/owner_lists.h"
#include "cpu/spatial_sort.h"
#include "search/tile.h"

namespace vluxy {

class Ranking {
 public:
  void reset(const Results& results, Ints, Mask) {
    k_ = results.k;
    std::fill_n(ranked_.reserve(k_), k_, Hits::none());
  }

  int64_t size() const { return k_; }
  const Hits& weakest() const { return ranked_[k_ - 1]; }
  const Hits& get(int64_t place, Mask) const { return ranked_[place]; }
  VLUXY_HOT void set(int64_t place, Mask lanes, const Hits& hits) {
    ranked_[place] = select(lanes, hits, ranked_[place]);
  }

 private:
  Scratch<Hits> ranked_;
  int64_t k_ = 1;
};

using Tile = TileOf<Ranking>;

class SortedWorld {
 public:
  template <class Law>
  void build_tree(const Sources& sources, const Team& team) {
    sources_.sort(sources.position, sources.channels, team);
    layout_ = TreeLayout(sources_.size());
    tree = {layout_, leaves_.reserve(layout_.blocks[0]), nodes_.reserve(layout_.node_blocks)};
    team.for_runs(layout_.blocks[0], kBlocksPerRun, [&](int64_t begin, int64_t end) {
      for (int64_t number = begin; number < end; ++number) {
        tree.make_leaf<Law>(number, sources, sources_.block(number));
      }
    });
    for (int level = 1; level < layout_.top; ++level) {
      for (int number = 0; number < layout_.blocks[level]; ++number) {
        tree.make_parent(level, number);
      }
    }
  }

  int live_sources() const { return static_cast<int>(sources_.size()); }

  void store(const Tile& tile) const {
    for (int64_t place = 0; place < tile.ranking.size(); ++place) {
      outcomes.write(tile.row, count_of(tile.lanes), place, tile.ranking.get(place, tile.lanes));
    }
  }

  WallIndex walls[kMostIndexes];
  const Sources* sources;
  OwnerLists owners;
  bool has_owners;  // They are listed only for a crowd in which somebody has a focus.
  SpatialSort listeners;
  SourceTree tree;
  Outcomes outcomes;

 private:
  static constexpr int kBlocksPerRun = 256;

  SpatialSort sources_;
  TreeLayout layout_;
  Scratch<SourceBlock> leaves_;
  Scratch<NodeBlock> nodes_;
};

}  // namespace vluxy
