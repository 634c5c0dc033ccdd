// A box on the ground plane, with no top or bottom, as in shapes/rectangle.py.
#pragma once

#include "shapes/box.h"

namespace vluxy {

struct RectangleShape {
  static constexpr int kCenter = 0, kCos = kCenter + 2, kSin = kCos + 1, kHalf = kSin + 1, kFields = kHalf + 2;
  static constexpr int kSharedArrays = 0;
  static constexpr Margin kMargin = kWallMargin;

  template <class Walls>
  static VLUXY_FN Points localize(Walls walls, const Points& points) {
    const Floats x = points.axis[0] - walls[kCenter], z = points.axis[2] - walls[kCenter + 1];
    return {{mul_add(z, walls[kSin], x * walls[kCos]), 0.0f, mul_add(z, walls[kCos], flip(x, -1.0f) * walls[kSin])}};
  }

  template <class Walls>
  static VLUXY_FN Mask is_entered(Walls walls, const Rays& rays, const Points& target) {
    return enters_upright(walls[kHalf], walls[kHalf + 1], rays, target);
  }
};

}  // namespace vluxy
