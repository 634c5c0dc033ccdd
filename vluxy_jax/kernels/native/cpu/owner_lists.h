// The sources of each owner, as chains of rows that hang from a hash table.
#pragma once

#include <algorithm>
#include <cmath>

#include "call/views.h"
#include "cpu/scratch.h"

namespace vluxy {

class OwnerLists {
 public:
  static constexpr int32_t kEnd = -1;
  static constexpr int32_t kTooMany = -2;  // So many are met soon enough in the tree.

  void build(const Sources& sources) {
    const int64_t size = sources.position.size;
    for (bits_ = 1; int64_t{1} << bits_ < 2 * size;) {
      ++bits_;
    }
    most_ = kLanes + static_cast<int32_t>(std::sqrt(size / 8.0));
    std::fill_n(slots_.reserve(int64_t{1} << bits_), int64_t{1} << bits_, Slot{});
    after_.reserve(size);
    for (int32_t row = 0; row < size; ++row) {
      const float* at = sources.position[row];
      if (sources.owner[row] >= 0 && sources.channels[row] != 0 &&
          std::all_of(at, at + 3, [](float x) { return std::isfinite(x); })) {
        Slot& slot = slot_of(sources.owner[row]);
        after_[row] = slot.first;
        slot = {sources.owner[row], row, slot.size + 1};
      }
    }
  }

  int32_t first(int32_t owner) const {
    const Slot& slot = slot_of(owner);
    return slot.size > most_ ? kTooMany : slot.first;
  }

  int32_t after(int32_t row) const { return after_[row]; }

 private:
  struct Slot {
    int32_t owner = -1;
    int32_t first = kEnd;
    int32_t size = 0;
  };

  // The table is at most half full, so there is always an empty slot to stop at.
  Slot& slot_of(int32_t owner) const {
    uint32_t place = static_cast<uint32_t>(owner) * 0x9E3779B1u >> (32 - bits_);
    while (slots_[place].size > 0 && slots_[place].owner != owner) {
      place = (place + 1) & ((1u << bits_) - 1);
    }
    return slots_[place];
  }

  Scratch<Slot> slots_;
  Scratch<int32_t> after_;
  int bits_ = 1;
  int32_t most_ = 0;
};

}  // namespace vluxy
