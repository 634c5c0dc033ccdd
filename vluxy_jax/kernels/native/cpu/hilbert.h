// Numbers the cells of a grid along a Hilbert curve, so that any run of cells is compact.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "search/bounds.h"

namespace vluxy {

class HilbertGrid {
 public:
  // A grid over `box` for `count` points: square on its two widest axes, or a cube if it is thick.
  HilbertGrid(const Box& box, int64_t count) {
    std::sort(axes_, axes_ + 3, [&](int a, int b) { return box.extent(a) > box.extent(b); });
    const float widest = box.extent(axes_[0]);
    const float tile_side = std::sqrt(widest) * std::sqrt(box.extent(axes_[1]) * kLanes / count);
    dimensions_ = box.extent(axes_[2]) > tile_side ? 3 : 2;
    bits_ = 1;
    while (bits_ < most_bits(dimensions_) && (int64_t{kPointsPerCell} << (bits_ * dimensions_)) < count) {
      ++bits_;
    }
    scale_ = (1 << bits_) / widest;
    for (int i = 0; i < 3; ++i) {
      low_[i] = box.low[axes_[i]];
    }
    curve_ = curve(dimensions_, bits_);
  }

  int cells() const { return 1 << (bits_ * dimensions_); }

  // The cells of points, row by row.
  Ints cell_of(const Points& points) const {
    const Floats last = static_cast<float>((1 << bits_) - 1);
    Ints cell = 0;
    for (int i = 0; i < dimensions_; ++i) {
      const Floats place = (points.axis[axes_[i]] - low_[i]) * scale_;
      cell = (cell << bits_) | truncate(select(place > 0.0f, min(place, last), 0.0f));
    }
    return cell;
  }

  // The cells in the order of the curve.
  const uint16_t* curve() const { return curve_; }

 private:
  static constexpr int kPointsPerCell = 4;
  static constexpr int most_bits(int dimensions) { return 16 / dimensions; }

  // The cell at a distance along the curve, by the method of Skilling, "Programming the Hilbert curve" (2004).
  static uint16_t cell_at(int distance, int dimensions, int bits) {
    const int gray = distance ^ (distance >> 1);
    int place[3] = {};
    for (int bit = 0; bit < bits * dimensions; ++bit) {
      place[dimensions - 1 - bit % dimensions] |= (gray >> bit & 1) << (bit / dimensions);
    }
    for (int level = 2; level < 1 << bits; level *= 2) {
      for (int i = dimensions - 1; i >= 0; --i) {
        const int swapped = (place[0] ^ place[i]) & (level - 1);
        const bool reflects = place[i] & level;
        place[0] ^= reflects ? level - 1 : swapped;
        place[i] ^= reflects ? 0 : swapped;
      }
    }
    int cell = 0;
    for (int i = 0; i < dimensions; ++i) {
      cell = cell << bits | place[i];
    }
    return static_cast<uint16_t>(cell);
  }

  static const uint16_t* curve(int dimensions, int bits) {
    using Curves = std::vector<uint16_t>[4][9];
    static const Curves& curves = *[] {
      auto* made = new Curves[1];
      for (int dimensions = 2; dimensions <= 3; ++dimensions) {
        for (int bits = 1; bits <= most_bits(dimensions); ++bits) {
          for (int distance = 0; distance < 1 << (bits * dimensions); ++distance) {
            (*made)[dimensions][bits].push_back(cell_at(distance, dimensions, bits));
          }
        }
      }
      return made;
    }();
    return curves[dimensions][bits].data();
  }

  int axes_[3] = {0, 1, 2};
  int dimensions_;
  int bits_;
  float low_[3];
  float scale_;
  const uint16_t* curve_;
};

}  // namespace vluxy
