// Balls, cylinders and discs, as in shapes/round.py. Rays are localized.
#pragma once

#include "shapes/span.h"

namespace vluxy {

VLUXY_HOT Mask enters_disc(Floats radius, const Rays& rays, const Points& target) {
  const Floats x = rays.origin.axis[0], z = rays.origin.axis[2], dx = target.axis[0] - x, dz = target.axis[2] - z;
  const Floats square = radius * radius, speed = mul_add(dx, dx, dz * dz), aside = x * dz - z * dx;
  const Floats away = mul_add(x, dx, z * dz);
  const Mask is_ahead = (away < 0.0f) & (max(square - mul_add(x, x, z * z), aside * aside - square * speed) <= 0.0f);
  // Where the margin begins, times the length.
  const Floats stop_x = mul_add(x, rays.length, dx * rays.counted), stop_z = mul_add(z, rays.length, dz * rays.counted);
  const Floats outside = mul_add(stop_x, stop_x, stop_z * stop_z) - square * (rays.length * rays.length);
  return is_ahead & ((outside < 0.0f) | (mul_add(speed, rays.counted, away * rays.length) > 0.0f));
}

// A cylinder is a ball that ignores x, between two planes.
VLUXY_HOT Mask enters_ball_or_cylinder(Mask is_cylinder, const Points& half, const Rays& rays, const Points& target) {
  Points start = rays.origin, step = target - start;
  const Floats x = start.axis[0], dx = step.axis[0], square = half.axis[2] * half.axis[2];
  start.axis[0] = select(is_cylinder, 0.0f, x);
  step.axis[0] = select(is_cylinder, 0.0f, dx);
  Points aside;
  for (int i = 0; i < 3; ++i) {
    aside.axis[i] = start.axis[(i + 1) % 3] * step.axis[(i + 2) % 3] - start.axis[(i + 2) % 3] * step.axis[(i + 1) % 3];
  }
  const Floats speed = dot(step, step), away = dot(start, step), outside = dot(start, start) - square;
  const Floats room = square * speed - dot(aside, aside);
  const Mask nears = away < 0.0f, moves = speed > 0.0f;
  const Mask meets = (room >= 0.0f) & (nears | (outside < 0.0f) | ((outside <= 0.0f) & !moves));
  if (!is_worth_a_look(meets)) {
    return meets;
  }
  // This form of the roots subtracts nothing, and the sign of the first is that of `outside`.
  const Floats sum = abs(away) + sqrt(max(room, 0.0f));
  Span span;
  span.leave = select(moves, select(nears, sum, abs(outside)) / select(nears, speed, sum), kInfinity);
  span.enter = select(nears, min(outside / sum, span.leave), -kInfinity);
  span.clip(half.axis[0] - x, dx);
  span.clip(half.axis[0] + x, 0.0f - dx);
  return meets & span.is_entered_before(rays.counted / rays.length);
}

}  // namespace vluxy
