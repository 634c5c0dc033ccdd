// Traces many packets together, a level of the tree at a time. One packet alone is a chain of dependent steps and
// short loops, on which a processor mostly waits and guesses wrong; flat lists keep it busy.
#pragma once

#include "cpu/wall_tests.h"

namespace vluxy {

class BatchTracer {
 public:
  static constexpr int kMostPackets = 16;

  // Returns a bit for each packet that meets too many leaves, or has no tree to walk. Those are left untouched.
  uint32_t trace(const WallIndex& index, Packet* const* packets, int count) {
    const WallLayout& layout = *index.layout;
    if (layout.is_terrain) {
      return first_lanes(count).bits();
    }
    const Shafts shafts = aim(packets, count);
    const Mask all = first_lanes(count);
    const Hulls hulls = {shafts.hulls(), Boxes::all(shafts.hulls().merged(all))};
    blocks_.size = leaves_.size = 0;
    Ints blocks_met = 0;
    if (layout.levels > 1) {
      descend(index, hulls, layout.levels - 1, 0, all, blocks_met);
    } else if (layout.levels == 1) {
      leaves_.add(all, 0);
    }
    const uint32_t too_long = find_leaves(index, shafts, (kMostBlocks < blocks_met).bits());
    for (int leaf = layout.blocks[0]; leaf < layout.leaves; ++leaf) {
      Mask near = Mask::from_bits(0);
      hulls.for_each_box(index.block(0, leaf), [&](int, Mask meet) { near = near | meet; });
      leaves_.add(all & near, leaf);
    }
    Shapes::with(index.layout->shape, [&](auto shape) {
      WallTests<decltype(shape), 32> tests;
      for (int n = 0; n < leaves_.size; ++n) {
        const int packet = leaves_.packet(n);
        if ((too_long >> packet & 1) == 0) {
          tests.add(index, leaves_.number(n), *packets[packet], shafts, packet);
        }
        if (tests.is_full()) {
          tests.run(index);
        }
      }
      tests.run(index);
    });
    return too_long;
  }

 private:
  static constexpr int kMostBlocks = 12;
  static constexpr int kMostLeaves = 8;

  // Each item is the number of a block or a leaf, then four bits of a packet's.
  struct Items {
    int32_t list[kMostPackets * (std::max(kMostBlocks, kMostLeaves + WallLayout::kMostLoose) + 1)];
    int size;

    void add(Mask packets, int number) { append_lanes(packets, number * kMostPackets, list, size); }
    int packet(int n) const { return list[n] & (kMostPackets - 1); }
    int number(int n) const { return list[n] >> 4; }
  };

  // A batch's packets are neighbours, so one box round them all dismisses most of a block.
  struct Hulls {
    const Boxes& each;
    Boxes all;

    // Calls `visit` with each lane of a block that is near the batch, and the packets that are near it.
    template <class Visit>
    void for_each_box(const float* block, const Visit& visit) const {
      for_each_lane(all.overlap(whole_block(block)),
                    [&](int lane) { visit(lane, each.overlap(Boxes::load_one(block, lane))); });
    }
  };

  // Lists the blocks of leaves that each packet is near. It gives up on a packet that has `met` too many.
  void descend(const WallIndex& index, const Hulls& hulls, int level, int block, Mask packets, Ints& met) {
    if (level == 1) {
      met = select(packets, met + 1, met);
      blocks_.add(packets & (met < kMostBlocks + 1), block);
      return;
    }
    hulls.for_each_box(index.block(level, block), [&](int lane, Mask meet) {
      const int child = block * kLanes + lane;
      meet = meet & packets & (met < kMostBlocks + 1);
      if (child < index.layout->blocks[level - 1] && (level == 2 || any(meet))) {
        descend(index, hulls, level - 1, child, meet, met);
      }
    });
  }

  // Lists the leaves that each packet's shaft touches, and adds those that touch too many to `too_long`.
  uint32_t find_leaves(const WallIndex& index, const Shafts& shafts, uint32_t too_long) {
    int found = leaves_.size;
    int found_by[kMostPackets] = {};
    for (int n = 0, size = blocks_.size; n < size; ++n) {
      const int packet = blocks_.packet(n), block = blocks_.number(n);
      const Mask children = first_lanes(index.layout->blocks[0] - block * kLanes);
      const Mask touched = children & shafts.touches(packet, whole_block(index.block(1, block)));
      pack(touched, ((lane_numbers() + block * kLanes) << 4) | packet, leaves_.list + found);
      found_by[packet] += count_of(touched);
      const bool fits = found_by[packet] <= kMostLeaves;
      found += fits ? count_of(touched) : 0;
      too_long |= uint32_t{!fits} << packet;
    }
    leaves_.size = found;
    return too_long;
  }

  static Shafts aim(Packet* const* packets, int count) {
    Row<float> low[3] = {}, high[3] = {}, source[3] = {};
    for (int n = 0; n < count; ++n) {
      const Box box = packets[n]->origins();
      for (int i = 0; i < 3; ++i) {
        low[i][n] = box.low[i];
        high[i][n] = box.high[i];
        source[i][n] = packets[n]->target.position[i];
      }
    }
    const auto points = [](const Row<float>* rows) { return Points{{rows[0].all(), rows[1].all(), rows[2].all()}}; };
    return {{points(low), points(high)}, points(source)};
  }

  Items blocks_, leaves_;
};

}  // namespace vluxy
