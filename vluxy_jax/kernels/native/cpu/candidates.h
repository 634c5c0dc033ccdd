// A queue of the sources and nodes that might still win for some listener of a tile, held sixteen to an entry.
#pragma once

#include <vector>

#include "search/source_tree.h"

namespace vluxy {

class Candidates {
 public:
  void reset(const SourceTree&, const Box& listeners) {
    size_ = 0;
    scale_ = scale_of(listeners);
  }

  void push(const BlockRef& ref, const Hits& best, Mask lanes) {
    if (size_ == static_cast<int>(entries_.size())) {
      entries_.resize(2 * size_ + kLanes);
      tops_.resize(entries_.size() / kLanes);
    }
    const Ints keys = keys_of(best, scale_, lanes);
    entries_[size_] = {best.loudness, best.distance, keys, ref};
    if (size_ % kLanes == 0) {
      tops_[size_ / kLanes] = Ints(kGone);
    }
    set_top(size_++, keys);
  }

  // Takes the most promising candidate that could match the weakest result in the tile, which is as loud as `floor`
  // and `farthest()` away. False when none is about as loud as `wanted`.
  template <class Law, class Farthest>
  VLUXY_HOT bool pop(float wanted, float floor, const Farthest& farthest, BlockRef& ref, int& lane) {
    while (size_ > 0) {
      const int last = (size_ - 1) / kLanes;
      Ints best = tops_[0].all();
      for (int i = 1; i <= last; ++i) {
        best = max(best, tops_[i].all());
      }
      const int32_t key = highest(best);
      if (key == kGone || float_of(key) * (1 + 2 * kDiscount) < wanted) {
        return false;
      }
      // Of equals, take the newest entry's first lane: that dives straight to the lowest row.
      int number = last;
      while (number > 0 && !any(tops_[number].all() == key)) {
        --number;
      }
      number = number * kLanes + last_of(tops_[number].all() == key);
      Entry& entry = entries_[number];
      lane = lane_in(key);
      const Mask reaches = could_match(entry.loudness.all(), entry.distance.all(), floor, farthest);
      const Ints keys = select(reaches & !(entry.keys.all() == key), entry.keys.all(), kGone);
      entry.keys = keys;
      set_top(number, keys);
      ref = entry.ref;
      if (reaches.bits() >> lane & 1) {
        return true;
      }
    }
    return false;
  }

  // No candidate is louder than this.
  float loudest() const {
    Ints best = kGone;
    for (int i = 0; i < blocks_for(size_); ++i) {
      best = max(best, tops_[i].all());
    }
    return highest(loudest_with(best));
  }

 private:
  struct Entry {
    Row<float> loudness, distance;
    Row<int32_t> keys;
    BlockRef ref;
  };

  void set_top(unsigned number, Ints keys) {
    Row<int32_t>& tops = tops_[number / kLanes];
    tops = select(lane_numbers() == static_cast<int32_t>(number % kLanes), highest(keys), tops.all());
  }

  std::vector<Entry> entries_;
  std::vector<Row<int32_t>> tops_;  // the highest key of each entry
  int size_ = 0;
  float scale_ = 1;
};

}  // namespace vluxy
