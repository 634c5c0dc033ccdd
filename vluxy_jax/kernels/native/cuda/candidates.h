// A warp's queue of the sources and nodes that might still win. An entry holds the keys of one block of the tree, and
// lane i keeps track of entry i, so there are at most 32.
#pragma once

#include "search/source_tree.h"

namespace vluxy {

class Candidates {
 public:
  struct Memory {
    Row<int32_t> keys[kLanes];
  };

  VLUXY_FN void use(Memory& memory) { memory_ = &memory; }

  VLUXY_FN void reset(const SourceTree& tree, const Box& listeners) {
    tree_ = &tree;
    listeners_ = listeners;
    tops_ = kGone;
    places_ = 0;
  }

  VLUXY_FN void push(const BlockRef& ref, const Hits& best, Mask lanes) {
    const int entry = first_of(tops_ == kGone);
    set_keys(entry, keys_of(best, scale_of(listeners_), lanes));
    places_ = select(lane_numbers() == entry, ref.number << kLevelBits | ref.level, places_);
  }

  // Takes a promising candidate that could match the weakest result in the tile, which is as loud as `floor` and
  // `farthest()` away. False when none is about as loud as `wanted`.
  template <class Law, class Farthest>
  VLUXY_FN bool pop(float wanted, float floor, const Farthest& farthest, BlockRef& ref, int& lane) {
    for (;;) {
      tops_ = select(loudest_with(tops_) < wanted, kGone, tops_);
      Mask eligible = !(tops_ == kGone);
      const int entries = count_of(eligible);
      if (entries == 0) {
        return false;
      }
      // When nearly full it goes depth first. So at most 32 - L entries are ever of level L or higher, and one is free.
      if (entries >= kLanes - tree_->top()) {
        const Ints levels = places_ & kLevelMask;
        eligible = eligible & (levels == lowest(select(eligible, levels, kLevelMask)));
      }
      const int32_t key = highest(select(eligible, tops_, kGone));
      const int entry = last_of(eligible & (tops_ == key));
      const int place = lane_of(places_, entry);
      ref = {nullptr, place & kLevelMask, place >> kLevelBits};
      ref.block =
          ref.level == 0 ? static_cast<const void*>(&tree_->sources(ref.number)) : &tree_->nodes(ref.level, ref.number);
      lane = lane_in(key);

      // A key cannot settle a near tie, so then the block is judged again.
      Mask matches = Mask::everywhere(-1);
      if (float_of(key) <= (floor + kFaintest) * 1.0001f) {
        const Hits best = best_case_of<Law>(ref);
        matches = could_match(best.loudness, best.distance, floor, farthest);
      }
      const Mask is_taken = lane_numbers() == lane;
      set_keys(entry, select(matches & !is_taken, memory_->keys[entry].all(), kGone));
      if (any(matches & is_taken)) {
        return true;
      }
    }
  }

  // No candidate is louder than this.
  VLUXY_FN float loudest() const { return highest(loudest_with(tops_)); }

 private:
  static constexpr int kLevelBits = 4;
  static constexpr int kLevelMask = (1 << kLevelBits) - 1;

  template <class Law>
  VLUXY_FN Hits best_case_of(const BlockRef& ref) const {
    const Boxes listeners = Boxes::all(listeners_);
    return ref.level == 0 ? best_case<Law>(*static_cast<const SourceBlock*>(ref.block), AllLanes{}, listeners)
                          : best_case<Law>(*static_cast<const NodeBlock*>(ref.block), AllLanes{}, listeners);
  }

  VLUXY_FN void set_keys(int entry, Ints keys) {
    memory_->keys[entry] = keys;
    tops_ = select(lane_numbers() == entry, highest(keys), tops_);
  }

  Memory* memory_;
  const SourceTree* tree_;
  Box listeners_;
  Ints tops_;    // each entry's highest key; gone if the entry is free
  Ints places_;  // each entry's block: its number, then its level
};

}  // namespace vluxy
