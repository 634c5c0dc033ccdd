// Whether rays enter walls, as in xla/crossing.py. The lanes may be rays or walls: the bits are the same.
#pragma once

#include "lanes.h"

namespace vluxy {

struct Points {
  Floats axis[3];
};

struct Rays {
  Points origin;
  Floats length;
  Floats counted;  // the length less the margin
};

// Fields 0 and 1 of a leaf are its weights, and the wall's shape follows.
enum LeafField { kCoarseWeight, kFineWeight, kShape };

// Reads the fields of one wall into every lane.
struct OneWall {
  const float* fields;
  VLUXY_FN Floats operator[](int field) const { return fields[field * kLanes]; }
};

struct Target {
  float position[3];
  int32_t part;

  VLUXY_FN Points everywhere() const { return {{position[0], position[1], position[2]}}; }
};

struct Ray {
  float origin[3];
  float length;
  float counted;
  float limit;
  int32_t body;

  VLUXY_FN Rays everywhere() const { return {{{origin[0], origin[1], origin[2]}}, length, counted}; }
};

// The two parts of a sum of weights. Each is exact, so the order of adding cannot matter.
struct WallSum {
  Floats coarse = 0.0f;
  Floats fine = 0.0f;

  template <class Walls>
  VLUXY_FN void add(Mask lanes, Walls walls) {
    coarse = select(lanes, coarse + walls[kCoarseWeight], coarse);
    fine = select(lanes, fine + walls[kFineWeight], fine);
  }
};

// Whether rays from their origin in the world enter walls, given the `target` in the frame of the walls.
template <class Shape, class Walls>
VLUXY_FN Mask enters(Walls walls, const Rays& rays, const Points& target) {
  return Shape::is_entered(walls, {Shape::localize(walls, rays.origin), rays.length, rays.counted}, target);
}

struct BoxShape {
  static constexpr int kCenter = kShape, kAxes = kCenter + 3, kHalf = kAxes + 9, kFields = kHalf + 3;

  // Points in the frame of the walls.
  template <class Walls>
  static VLUXY_FN Points localize(Walls walls, const Points& points) {
    const Floats x = points.axis[0] - walls[kCenter];
    const Floats y = points.axis[1] - walls[kCenter + 1];
    const Floats z = points.axis[2] - walls[kCenter + 2];
    Points local;
    for (int k = 0; k < 3; ++k) {
      const int axis = kAxes + 3 * k;
      local.axis[k] = mul_add(z, walls[axis + 2], mul_add(y, walls[axis + 1], x * walls[axis]));
    }
    return local;
  }

  // Both ends of the rays are localized.
  template <class Walls>
  static VLUXY_FN Mask is_entered(Walls walls, const Rays& rays, const Points& target) {
    const Points& origin = rays.origin;
    // Comparisons are as costly as products, so each set of conditions is folded into one by min or max.
    Floats step[3], speed[3], inside[3], in_time[3], apart[3];
    for (int k = 0; k < 3; ++k) {
      step[k] = target.axis[k] - origin.axis[k];
      speed[k] = abs(step[k]);
      // The ray starts `inside` past the face by which it enters slab k, and `to_leave` short of the other one.
      // A slab that it runs along is judged by `apart` alone.
      const Mask moves = speed[k] > 0.0f;
      const Floats along = flip(origin.axis[k], step[k]);
      const Floats to_leave = select(moves, walls[kHalf + k] - along, 1.0f);
      inside[k] = select(moves, walls[kHalf + k] + along, 1.0f);
      in_time[k] = min(to_leave, inside[k] * rays.length + rays.counted * speed[k]);
    }
    // Seen along each axis, how far the ray's line passes outside the box.
    for (int i = 0; i < 3; ++i) {
      const int j = (i + 1) % 3;
      const Floats offset = abs(origin.axis[i] * step[j] - origin.axis[j] * step[i]);
      apart[i] = offset - mul_add(walls[kHalf + i], speed[j], walls[kHalf + j] * speed[i]);
    }
    const Floats misses = max(max(max(apart[0], apart[1]), apart[2]), min(min(inside[0], inside[1]), inside[2]));
    return (misses <= 0.0f) & (min(min(in_time[0], in_time[1]), in_time[2]) > 0.0f);
  }
};

// An edge of a floor plan, with the solid on its left.
struct EdgeShape {
  static constexpr int kStart = kShape, kEnd = kStart + 2, kFields = kEnd + 2;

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
