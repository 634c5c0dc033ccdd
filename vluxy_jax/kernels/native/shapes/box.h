// A box at any angle, as in shapes/box.py.
#pragma once

#include "shapes/rays.h"

namespace vluxy {

// Localized rays, and the space between two opposite faces of a box. Comparisons are as costly as products, so each
// condition is a number whose sign matters, and they are folded together by min and max.
struct Slab {
  Floats half, origin, step, speed;
  Floats inside;   // how far the ray starts past the face by which it enters
  Floats in_time;  // positive if it enters before the margin, and has not left already

  VLUXY_FN Slab(int axis, Floats half_size, const Rays& rays, const Points& target)
      : half(half_size), origin(rays.origin.axis[axis]), step(target.axis[axis] - origin), speed(abs(step)) {
    // A slab that the ray runs along is judged by `apart` alone.
    const Mask moves = speed > 0.0f;
    const Floats along = flip(origin, step);
    inside = select(moves, half + along, 1.0f);
    in_time = min(select(moves, half - along, 1.0f), inside * rays.length + rays.counted * speed);
  }

  // Seen along the third axis, how far the ray's line passes outside the box.
  VLUXY_FN Floats apart(const Slab& other) const {
    return abs(origin * other.step - other.origin * step) - mul_add(half, other.speed, other.half * speed);
  }
};

// Whether localized rays enter a box whose top and bottom they stay between.
VLUXY_HOT Mask enters_upright(Floats half_x, Floats half_z, const Rays& rays, const Points& target) {
  const Slab x(0, half_x, rays, target), z(2, half_z, rays, target);
  return (max(z.apart(x), min(x.inside, z.inside)) <= 0.0f) & (min(x.in_time, z.in_time) > 0.0f);
}

struct BoxShape {
  static constexpr int kCenter = 0, kAxes = kCenter + 3, kHalf = kAxes + 9, kFields = kHalf + 3;
  static constexpr int kSharedArrays = 0;
  static constexpr Margin kMargin = kWallMargin;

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
    const Slab x(0, walls[kHalf], rays, target), y(1, walls[kHalf + 1], rays, target);
    const Slab z(2, walls[kHalf + 2], rays, target);
    const Floats beside = max(z.apart(x), min(y.inside, min(x.inside, z.inside)));
    // Rays that stay in the middle slab cannot pass over or under. Saying so gives them the bits of `UprightShape`.
    const Mask stays = max(abs(y.origin), abs(target.axis[1])) < y.half;
    const Floats misses = select(stays, beside, max(beside, max(x.apart(y), y.apart(z))));
    return (misses <= 0.0f) & (min(y.in_time, min(x.in_time, z.in_time)) > 0.0f);
  }
};

// A box that stands upright, for rays that stay between its bottom and its top. It is half the work of any other.
struct UprightShape {
  static constexpr int kCenter = BoxShape::kCenter, kAxes = BoxShape::kAxes, kHalf = BoxShape::kHalf;

  template <class Walls>
  static VLUXY_FN Mask suits(Walls walls, Heights rays) {
    const Floats tilt = abs(walls[kAxes + 1]) + abs(walls[kAxes + 3]) + abs(walls[kAxes + 5]) + abs(walls[kAxes + 7]);
    const Floats reach = max(rays.top - walls[kCenter + 1], walls[kCenter + 1] - rays.bottom) * abs(walls[kAxes + 4]);
    return (tilt == 0.0f) & (reach < walls[kHalf + 1]);
  }

  template <class Walls>
  static VLUXY_FN Points localize(Walls walls, const Points& points) {
    const Floats x = points.axis[0] - walls[kCenter], z = points.axis[2] - walls[kCenter + 2];
    return {{mul_add(z, walls[kAxes + 2], x * walls[kAxes]), 0.0f, mul_add(z, walls[kAxes + 8], x * walls[kAxes + 6])}};
  }

  template <class Walls>
  static VLUXY_FN Mask is_entered(Walls walls, const Rays& rays, const Points& target) {
    return enters_upright(walls[kHalf], walls[kHalf + 2], rays, target);
  }
};

}  // namespace vluxy
