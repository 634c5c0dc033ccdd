// The sources that a group of tiles could hear, roughly loudest first, so that its tiles need not walk the tree and
// most of them never look at the quiet end.
#pragma once

#include <utility>

#include "search/source_tree.h"

namespace vluxy {

class Shortlist {
 public:
  // False if there are too many, in which case the tree is the quicker way.
  template <class Law>
  bool gather(const SourceTree& tree, const Box& group, int tiles, const Ear& keenest) {
    const Boxes listeners = Boxes::all(group);
    const auto is_audible = [&](const auto& block, const Hits& best) {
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
        const NodeBlock& nodes = tree.nodes(level, frontier[i]);
        append_lanes(is_audible(nodes, best_case<Law>(nodes, AllLanes{}, listeners)), frontier[i] * kLanes, next,
                     found);
        if (found > kMostLeaves) {
          return false;
        }
      }
      std::swap(frontier, next);
      size = found;
    }
    int32_t slots[kMostSources + kLanes], bounds[kMostSources + kLanes];
    count_ = 0;
    int among_listeners = 0;
    for (int i = 0; i < size; ++i) {
      const SourceBlock& sources = tree.sources(frontier[i]);
      const Hits best = best_case<Law>(sources, AllLanes{}, listeners);
      const Mask audible = is_audible(sources, best);
      pack(audible, bits_of(abs(best.loudness)), bounds + count_);
      append_lanes(audible, frontier[i] * kLanes, slots, count_);
      among_listeners += count_of(audible & (best.distance < group.widest() / 16));
      if (count_ > kMostSources || among_listeners > kMostAmongATile * tiles) {
        return false;
      }
    }
    tree_ = &tree;
    copied_ = 0;
    return sort_into_tiers(slots, bounds);
  }

  int size() const { return static_cast<int>(blocks_for(count_)); }

  // No source in this block or a later one is louder for the group.
  float ceiling(int number) const { return ceilings_[number]; }

  const SourceBlock& block(int number) {
    for (; copied_ <= number; ++copied_) {
      copy(copied_);
    }
    return blocks_[number];
  }

 private:
  static constexpr int kMostLeaves = 256;
  static constexpr int kMostSources = 32 * kLanes;
  static constexpr int kMostInFirstTier = 12 * kLanes;
  static constexpr int kMostAmongATile = 2 * kLanes;
  static constexpr int kTiers = 32;
  static constexpr int kTierShift = 21;  // four tiers to each halving of loudness

  // A counting sort on the leading bits of the bounds. False if it cannot tell most of them apart.
  bool sort_into_tiers(const int32_t* slots, const int32_t* bounds) {
    int32_t loudest = 0;
    for (int n = 0; n < count_; ++n) {
      loudest = std::max(loudest, bounds[n]);
    }
    const auto tier_of = [&](int n) { return std::min((loudest - bounds[n]) >> kTierShift, kTiers - 1); };
    int places[kTiers] = {};
    for (int n = 0; n < count_; ++n) {
      ++places[tier_of(n)];
    }
    if (places[0] > kMostInFirstTier) {
      return false;
    }
    for (int tier = 0, place = 0; tier < kTiers; ++tier) {
      const int32_t ceiling = loudest - (tier << kTierShift);
      const int end = place + std::exchange(places[tier], place);
      for (int64_t number = blocks_for(place); number < blocks_for(end); ++number) {
        std::memcpy(&ceilings_[number], &ceiling, sizeof ceiling);
      }
      place = end;
    }
    for (int n = 0; n < count_; ++n) {
      slots_[places[tier_of(n)]++] = slots[n];
    }
    return true;
  }

  void copy(int number) {
    SourceBlock& to = blocks_[number];
    for (int lane = 0; lane < kLanes; ++lane) {
      const uint32_t slot = slots_[std::min(number * kLanes + lane, count_ - 1)];
      const SourceBlock& from = tree_->sources(slot / kLanes);
      const auto move = [&](auto... rows) { (((to.*rows)[lane] = (from.*rows)[slot % kLanes]), ...); };
#define VLUXY_MEMBER(Value, name) , &SourceBlock::name
      move(&SourceBlock::x, &SourceBlock::y, &SourceBlock::z, &SourceBlock::row VLUXY_SOURCE_COLUMNS(VLUXY_MEMBER));
#undef VLUXY_MEMBER
    }
    to.channels = select(first_lanes(count_ - number * kLanes), to.channels.all(), 0);
  }

  SourceBlock blocks_[kMostSources / kLanes];
  float ceilings_[kMostSources / kLanes];
  int32_t slots_[kMostSources];
  const SourceTree* tree_;
  int count_ = 0;
  int copied_ = 0;
};

}  // namespace vluxy
