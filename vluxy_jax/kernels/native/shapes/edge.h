// An edge of a floor plan, with the solid on its left, as in shapes/edge.py.
#pragma once

#include "shapes/rays.h"

namespace vluxy {

struct EdgeShape {
  static constexpr int kStart = 0, kEnd = kStart + 2, kFields = kEnd + 2;
  static constexpr int kSharedArrays = 0;
  static constexpr Margin kMargin = kOutlineMargin;

  template <class Walls>
  static VLUXY_FN Points localize(Walls, const Points& points) {
    return points;
  }

  template <class Walls>
  static VLUXY_FN Mask is_entered(Walls walls, const Rays& rays, const Points& target) {
    const Floats x = rays.origin.axis[0], z = rays.origin.axis[2];
    const Floats step_x = target.axis[0] - x, step_z = target.axis[2] - z;
    const Floats start_x = walls[kStart] - x, start_z = walls[kStart + 1] - z;
    const Floats end_x = walls[kEnd] - x, end_z = walls[kEnd + 1] - z;
    const Mask straddles = (step_x * start_z > step_z * start_x) & (step_x * end_z <= step_z * end_x);
    const Floats along_x = walls[kEnd] - walls[kStart], along_z = walls[kEnd + 1] - walls[kStart + 1];
    const Floats gap = along_x * start_z - along_z * start_x;
    const Floats speed = along_x * step_z - along_z * step_x;
    return straddles & (gap >= 0.0f) & (gap * rays.length < rays.counted * speed);
  }
};

}  // namespace vluxy
