// Axis-aligned boxes: one, or sixteen side by side.
#pragma once

#include <algorithm>

#include "crossing.h"
#include "laws.h"

namespace vluxy {

struct Box {
  float low[3] = {kInfinity, kInfinity, kInfinity};
  float high[3] = {-kInfinity, -kInfinity, -kInfinity};

  static Box at(float x, float y, float z) { return {{x, y, z}, {x, y, z}}; }

  static Box around(const Points& points, Mask lanes) {
    Box box;
    for (int i = 0; i < 3; ++i) {
      box.low[i] = lowest(select(lanes, points.axis[i], kInfinity));
      box.high[i] = highest(select(lanes, points.axis[i], -kInfinity));
    }
    return box;
  }

  void include(const Box& other) {
    for (int i = 0; i < 3; ++i) {
      low[i] = std::min(low[i], other.low[i]);
      high[i] = std::max(high[i], other.high[i]);
    }
  }

  float widest() const { return std::max({extent(0), extent(1), extent(2)}); }
  float extent(int axis) const { return high[axis] - low[axis]; }
};

struct Boxes {
  Points low;
  Points high;

  static Boxes empty() { return {{{kInfinity, kInfinity, kInfinity}}, {{-kInfinity, -kInfinity, -kInfinity}}}; }

  static Boxes all(const Box& box) {
    return {{{box.low[0], box.low[1], box.low[2]}}, {{box.high[0], box.high[1], box.high[2]}}};
  }

  void include(const Points& points, Mask lanes) {
    for (int i = 0; i < 3; ++i) {
      low.axis[i] = select(lanes, min(low.axis[i], points.axis[i]), low.axis[i]);
      high.axis[i] = select(lanes, max(high.axis[i], points.axis[i]), high.axis[i]);
    }
  }

  Box merged() const {
    Box box;
    for (int i = 0; i < 3; ++i) {
      box.low[i] = lowest(low.axis[i]);
      box.high[i] = highest(high.axis[i]);
    }
    return box;
  }
};

// Never more than the `length` from any point of one box to any point of the other, rounding included.
inline Floats gap_between(const Boxes& a, const Boxes& b) {
  Floats gap[3];
  for (int i = 0; i < 3; ++i) {
    gap[i] = max(max(a.low.axis[i] - b.high.axis[i], b.low.axis[i] - a.high.axis[i]), 0.0f);
  }
  return length(gap[0], gap[1], gap[2]);
}

}  // namespace vluxy
