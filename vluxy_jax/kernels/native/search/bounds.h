// Axis-aligned boxes: one, or one for each lane.
#pragma once

#include <algorithm>

#include "search/laws.h"
#include "shapes/rays.h"

namespace vluxy {

struct Box {
  float low[3] = {kInfinity, kInfinity, kInfinity};
  float high[3] = {-kInfinity, -kInfinity, -kInfinity};

  static VLUXY_FN Box at(float x, float y, float z) { return {{x, y, z}, {x, y, z}}; }

  static VLUXY_FN Box around(const Points& points, Mask lanes) {
    Box box;
    for (int i = 0; i < 3; ++i) {
      box.low[i] = lowest(select(lanes, points.axis[i], kInfinity));
      box.high[i] = highest(select(lanes, points.axis[i], -kInfinity));
    }
    return box;
  }

  VLUXY_FN void include(const Box& other) {
    for (int i = 0; i < 3; ++i) {
      low[i] = std::min(low[i], other.low[i]);
      high[i] = std::max(high[i], other.high[i]);
    }
  }

  VLUXY_FN float widest() const { return std::max(std::max(extent(0), extent(1)), extent(2)); }
  VLUXY_FN float extent(int axis) const { return high[axis] - low[axis]; }
};

struct Boxes {
  Points low;
  Points high;

  static VLUXY_FN Boxes empty() {
    return {{{kInfinity, kInfinity, kInfinity}}, {{-kInfinity, -kInfinity, -kInfinity}}};
  }

  static VLUXY_FN Boxes all(const Box& box) {
    return {{{box.low[0], box.low[1], box.low[2]}}, {{box.high[0], box.high[1], box.high[2]}}};
  }

  VLUXY_FN void include(const Points& points, Mask lanes) {
    for (int i = 0; i < 3; ++i) {
      low.axis[i] = select(lanes, min(low.axis[i], points.axis[i]), low.axis[i]);
      high.axis[i] = select(lanes, max(high.axis[i], points.axis[i]), high.axis[i]);
    }
  }

  // One box of a block of the wall index.
  static VLUXY_FN Boxes load_one(const float* block, int lane) {
    const auto row = [&](int number) { return Floats(block[number * kWidth + lane]); };
    return {{{row(0), row(1), row(2)}}, {{row(3), row(4), row(5)}}};
  }

  VLUXY_FN Mask overlap(const Boxes& other) const {
    const auto along = [&](int i) {
      return max(low.axis[i], other.low.axis[i]) <= min(high.axis[i], other.high.axis[i]);
    };
    return along(0) & along(1) & along(2);
  }

  VLUXY_FN Box merged(Mask lanes = first_lanes(kLanes)) const {
    Box box;
    for (int i = 0; i < 3; ++i) {
      box.low[i] = lowest(select(lanes, low.axis[i], kInfinity));
      box.high[i] = highest(select(lanes, high.axis[i], -kInfinity));
    }
    return box;
  }
};

// Never more than the `length` from any point of one box to any point of the other, rounding included.
VLUXY_FN Floats gap_between(const Boxes& a, const Boxes& b) {
  Floats gap[3];
  for (int i = 0; i < 3; ++i) {
    gap[i] = max(max(a.low.axis[i] - b.high.axis[i], b.low.axis[i] - a.high.axis[i]), 0.0f);
  }
  return length(gap[0], gap[1], gap[2]);
}

}  // namespace vluxy
