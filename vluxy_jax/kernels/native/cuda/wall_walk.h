// Walks a shaft through the wall index. A block is sixteen wide, so each half of the warp takes one.
#pragma once

#include "call/views.h"
#include "search/shaft.h"

namespace vluxy {

// Lanes that all hold the same value.
template <class Value>
struct Repeated {
  LanesOf<Value> values;

  VLUXY_FN void operator=(LanesOf<Value> same) { values = same; }
  VLUXY_FN LanesOf<Value> all() const { return values; }
  VLUXY_FN Value operator[](int) const { return values.own; }
};

// Every lane aims the same shaft.
using Shaft = ShaftsIn<Repeated>;

class WallWalk {
 public:
  // Levels fall towards the top of the stack, and each has at most the children of two blocks there.
  struct Memory {
    int32_t blocks[kLanes * WallLayout::kMostLevels];
  };

  // A wall for each lane.
  struct Walls {
    Mask touched;  // `leaf` means nothing in the other lanes
    int leaf;
    int place;
  };

  VLUXY_FN WallWalk(const WallIndex& index, Memory& memory) : index_(index), memory_(memory) {
    const WallLayout& layout = *index.layout;
    const int roots = layout.levels > 0, lane = warp::lane();
    size_ = roots + layout.loose;
    warp::sync();
    if (lane < size_) {
      memory_.blocks[lane] = lane < roots ? layout.levels - 1 : (layout.blocks[0] + lane - roots) << kLevelBits;
    }
  }

  VLUXY_FN bool is_over() const { return size_ == 0; }

  // Takes two blocks for good, and adds only their children.
  VLUXY_FN Walls step(const Shaft& shaft) {
    const int place = warp::lane() % kWidth, slot = size_ - 2 + warp::lane() / kWidth;
    warp::sync();
    const int32_t block = memory_.blocks[std::max(slot, 0)];
    const int level = block & ((1 << kLevelBits) - 1), number = block >> kLevelBits;
    const Mask touched = Mask{slot >= 0} & shaft.touches(0, Boxes::load_one(index_.block(level, number), place));
    const int child = number * kWidth + place;
    const Mask descends = touched & Mask{level > 0 && child < index_.layout->blocks[level - 1]};
    const uint32_t children = descends.bits();
    size_ = std::max(size_ - 2, 0);
    warp::sync();
    if (descends.own) {
      memory_.blocks[size_ + rank_in(children).own] = child << kLevelBits | (level - 1);
    }
    size_ += count_bits(children);
    return {touched & Mask{level == 0}, number, place};
  }

 private:
  static_assert(kLanes == 2 * kWidth);
  static constexpr int kLevelBits = 4;

  const WallIndex& index_;
  Memory& memory_;  // each block's number, then its level
  int size_;
};

}  // namespace vluxy
