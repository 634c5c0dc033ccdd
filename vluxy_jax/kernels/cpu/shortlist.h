// The sources that a group of tiles could hear, packed into a few blocks so that its tiles need not walk the tree.
#pragma once

#include "source_tree.h"

namespace vluxy {

class Shortlist {
 public:
  // False if there are too many, in which case the tree is the quicker way.
  template <class Law>
  bool gather(const SourceTree& tree, const Box& group, const Ear& keenest) {
    const Boxes listeners = Boxes::all(group);
    const auto audible = [&](const auto& block) {
      const Hits best = best_case<Law>(block, AllLanes{}, listeners);
      return used_lanes(block) & Law::is_audible(keenest, best.loudness, best.distance);
    };
    int32_t lists[2][kMostLeaves + kLanes];
    int32_t* frontier = lists[0];
    int32_t* next = lists[1];
    int size = 0;
    append_lanes(first_lanes(tree.blocks(tree.top())), 0, frontier, size);
    for (int level = tree.top(); level > 0; --level) {
      int found = 0;
      for (int i = 0; i < size; ++i) {
        append_lanes(audible(tree.nodes(level, frontier[i])), frontier[i] * kLanes, next, found);
        if (found > kMostLeaves) {
          return false;
        }
      }
      std::swap(frontier, next);
      size = found;
    }
    int32_t slots[(kMostBlocks + 1) * kLanes];
    int found = 0;
    for (int i = 0; i < size; ++i) {
      append_lanes(audible(tree.sources(frontier[i])), frontier[i] * kLanes, slots, found);
      if (found > kMostBlocks * kLanes) {
        return false;
      }
    }
    copy(tree, slots, found);
    return true;
  }

  int size() const { return size_; }
  const SourceBlock& operator[](int i) const { return blocks_[i]; }

 private:
  static constexpr int kMostLeaves = 96;
  static constexpr int kMostBlocks = 16;

  void copy(const SourceTree& tree, const int32_t* slots, int count) {
    size_ = static_cast<int>(blocks_for(count));
    if (size_ > 0) {
      blocks_[size_ - 1] = {};
    }
    for (int n = 0; n < count; ++n) {
      const SourceBlock& from = tree.sources(slots[n] / kLanes);
      SourceBlock& to = blocks_[n / kLanes];
      const auto move = [&](auto... rows) { (((to.*rows)[n % kLanes] = (from.*rows)[slots[n] % kLanes]), ...); };
      move(&SourceBlock::x, &SourceBlock::y, &SourceBlock::z, &SourceBlock::gain, &SourceBlock::row,
           &SourceBlock::channels, &SourceBlock::owner, &SourceBlock::part, &SourceBlock::near, &SourceBlock::far,
           &SourceBlock::mode);
    }
  }

  SourceBlock blocks_[kMostBlocks];
  int size_ = 0;
};

}  // namespace vluxy
