// The listeners of a plan, in a few hundred boxes. A source need spread only as far as the quietest listener whom it
// could reach in open air.
#pragma once

#include "cpu/cell_sort.h"

namespace vluxy::corners {

class Districts {
 public:
  void build(const Graph& graph, const std::vector<CellSort::Party>& parties) {
    int16_t place_of[kAcross * kAcross];
    std::fill_n(place_of, kAcross * kAcross, kNone);
    count_ = 0;
    for (const auto& [cell, first, stop, ears] : parties) {
      int16_t& place = place_of[cell / graph.columns * kAcross / graph.rows * kAcross +
                                cell % graph.columns * kAcross / graph.columns];
      if (place == kNone) {
        if (count_ % kLanes == 0) {
          blocks_[count_ / kLanes] = {Floats(kInfinity), Floats(kInfinity), Floats(-kInfinity), Floats(-kInfinity),
                                      Floats(kInfinity)};
        }
        place = count_++;
      }
      Block& block = blocks_[place / kLanes];
      const int lane = place % kLanes;
      block.low_x[lane] = min(ears.low.x, block.low_x[lane]), block.low_z[lane] = min(ears.low.z, block.low_z[lane]);
      block.high_x[lane] = max(ears.high.x, block.high_x[lane]),
      block.high_z[lane] = max(ears.high.z, block.high_z[lane]);
      block.level[lane] = min(ears.level, block.level[lane]);
    }
  }

  // The least loudness that could matter from a source. It is infinite if none could.
  float level_for(const Flat<float>& source, const Reach& reach) const {
    Floats least = kInfinity;
    for (int number = 0; number < blocks_for(count_); ++number) {
      const Block& block = blocks_[number];
      const Flat<Floats> gap = {max(max(block.low_x.all() - source.x, source.x - block.high_x.all()), 0.0f),
                                max(max(block.low_z.all() - source.z, source.z - block.high_z.all()), 0.0f)};
      const Floats level = block.level.all();
      least = min(select(reach.matters(norm(gap), Floats(1.0f), level), level, kInfinity), least);
    }
    return lowest(least);
  }

 private:
  static constexpr int kAcross = 20;

  struct Block {
    Row<float> low_x, low_z, high_x, high_z, level;
  };

  Block blocks_[blocks_for(kAcross * kAcross)];
  int16_t count_ = 0;
};

}  // namespace vluxy::corners
