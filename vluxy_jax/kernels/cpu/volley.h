// Traces many packets together, a level of the tree at a time. One packet alone is a chain of dependent steps and
// short loops, on which a processor mostly waits and guesses wrong; flat lists keep it busy.
#pragma once

#include "packet.h"

namespace vluxy {

class Volley {
 public:
  static constexpr int kMostPackets = 16;

  // Returns a bit for each packet that meets too many leaves. Those are left untouched.
  uint32_t trace(const WallIndex& index, Packet* const* packets, int count) {
    const WallLayout& layout = *index.layout;
    const Shafts shafts = aim(packets, count);
    // An item is a block's number, then four bits of the packet's.
    int32_t* items = lists_[0];
    int32_t* next = lists_[1];
    int size = 0;
    uint32_t too_long = 0;
    append_lanes(first_lanes(layout.levels > 0 ? count : 0), 0, items, size);
    for (int level = layout.levels - 1; level > 0; --level) {
      int found = 0;
      int found_by[kMostPackets] = {};
      for (int n = 0; n < size; ++n) {
        const int packet = items[n] % kMostPackets, block = items[n] / kMostPackets;
        const Mask children = first_lanes(layout.blocks[level - 1] - block * kLanes);
        const Mask touched = children & shafts.touches(packet, index.block(level, block));
        pack(touched, ((lane_numbers() + block * kLanes) << 4) | packet, next + found);
        found_by[packet] += count_of(touched);
        const bool fits = found_by[packet] <= kMostLeaves;
        found += fits ? count_of(touched) : 0;
        too_long |= uint32_t{!fits} << packet;
      }
      std::swap(items, next);
      size = found;
    }
    with_shape(index, [&](auto shape) {
      WallTests<decltype(shape), 32> tests;
      const auto visit = [&](int packet, int leaf) {
        if ((too_long >> packet & 1) == 0) {
          tests.add(index, leaf, *packets[packet], shafts, packet);
        }
        if (tests.is_full()) {
          tests.run();
        }
      };
      for (int n = 0; n < size; ++n) {
        visit(items[n] % kMostPackets, items[n] / kMostPackets);
      }
      for (int leaf = layout.blocks[0]; leaf < layout.leaves; ++leaf) {
        for (int packet = 0; packet < count; ++packet) {
          visit(packet, leaf);
        }
      }
      tests.run();
    });
    return too_long;
  }

 private:
  static constexpr int kMostLeaves = 8;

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

  int32_t lists_[2][kMostPackets * kMostLeaves + kLanes];
};

}  // namespace vluxy
