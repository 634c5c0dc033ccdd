// A tile's queue of sources and nodes that might still win for one of its listeners.
#pragma once

#include <vector>

#include "source_tree.h"

namespace vluxy {

// Where a block of the source tree, or of a shortlist, is.
struct BlockRef {
  const void* block;
  int level;
  int number;
};

// The weakest result in a tile. What cannot match it cannot win anywhere in the tile.
struct Floor {
  float loudness = -1;
  float distance = kInfinity;
};

class Candidates {
 public:
  // `scale` is a distance that is typical of the tile.
  void reset(float scale) {
    size_ = 0;
    scale_ = scale + 1e-3f;
  }

  void push(const BlockRef& ref, const Hits& best, Mask lanes) {
    if (size_ == static_cast<int>(entries_.size())) {
      entries_.resize(2 * size_ + kWindow);
    }
    // The louder first, then the nearer. One key cannot say that exactly, but the order only affects speed.
    const Floats remoteness = min(best.distance / (best.distance + scale_), 1.0f);
    const Floats key = mul_add(best.loudness + 1e-30f, remoteness * (-1 / 256.0f), best.loudness + 1e-30f);
    entries_[size_] = {best.loudness, best.distance, select(lanes & (key > 0.0f), key, kGone), ref};
    size_ += any(lanes);
  }

  // Takes the most promising entry that reaches `floor`. False when there is none.
  bool pop(const Floor& floor, BlockRef& ref, int& lane) {
    while (size_ > 0) {
      Floats best = kGone;
      Ints where = 0;
      // Looking no further back keeps a very long queue from costing quadratic time.
      int kept = std::max(size_ - kWindow, 0);
      const int end = size_;
      for (int i = kept; i < end; ++i) {
        const Entry entry = entries_[i];
        const Floats loudness = entry.loudness.all();
        const Mask reaches =
            (loudness > floor.loudness) | ((loudness == floor.loudness) & (entry.distance.all() <= floor.distance));
        const Floats key = select(reaches, entry.key.all(), kGone);
        where = select(key >= best, kept, where);
        best = max(best, key);
        entries_[kept] = entry;
        kept += any(key > kGone);
      }
      size_ = kept;
      const float top = highest(best);
      if (top > kGone) {
        // Of equals, take the newest block's first lane: that dives straight to the lowest row.
        const Mask tied = best == top;
        const int newest = highest(select(tied, where, 0));
        lane = first_of(tied & (where == newest));
        Entry& entry = entries_[newest];
        entry.key = select(lane_numbers() == lane, kGone, entry.key.all());
        ref = entry.ref;
        return true;
      }
    }
    return false;
  }

 private:
  static constexpr float kGone = 0;
  static constexpr int kWindow = 48;

  struct Entry {
    Row<float> loudness, distance, key;
    BlockRef ref;
  };

  std::vector<Entry> entries_;
  int size_ = 0;
  float scale_ = 1;
};

}  // namespace vluxy
