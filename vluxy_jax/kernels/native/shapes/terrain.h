// The ground, which is one wall, as in shapes/terrain.py.
#pragma once

#include "shapes/terrain_march.h"

namespace vluxy {

struct GroundShape {
  static constexpr int kCorner = 0, kSpacing = kCorner + 3, kFields = kSpacing + 3;
  static constexpr int kSharedArrays = 2;
  static constexpr Margin kMargin = kWallMargin;

  // Which of `lanes` have rays that enter it. They are in the world's frame.
  static VLUXY_FN Mask enters(OneWall fields, const SharedArray* shared, const Rays& rays, const Points& target,
                              Mask lanes) {
    return Mask::from_bits(any(lanes) ? follow(fields, shared[0], shared[1], rays, target, lanes.bits()) : 0);
  }

 private:
  // It takes copies, so that a caller's own values can stay in registers.
  static VLUXY_APART uint32_t follow(OneWall fields, SharedArray tables, SharedArray bricks, Rays rays, Points target,
                                     uint32_t wanted) {
    if (!TerrainGrid::can_read(tables, bricks)) {
      return 0;
    }
    const TerrainGrid grid(tables, bricks);
    Points start, step;
    Floats first = 0.0f, last = rays.counted / rays.length;
    Mask lanes = Mask::from_bits(wanted) & (rays.counted > 0.0f);
    for (int i = 0; i < 3; ++i) {
      const Floats from = start.axis[i] = (rays.origin.axis[i] - fields[kCorner + i]) / fields[kSpacing + i];
      const Floats along = step.axis[i] = (target.axis[i] - fields[kCorner + i]) / fields[kSpacing + i] - from;
      const Mask moves = abs(along) > March::kStill;
      const Floats low = (0.0f - from) / along, high = (grid.cells[i] - from) / along;
      first = select(moves, max(first, min(low, high)), first);
      last = select(moves, min(last, max(low, high)), last);
      lanes = lanes & is_finite(along) & (moves | ((from >= 0.0f) & (from <= grid.cells[i])));
    }
    for (int i = 0; i < 3; ++i) {
      const Floats end = clamped(start.axis[i] + step.axis[i] * last, 0.0f, grid.cells[i]);
      start.axis[i] = clamped(start.axis[i] + step.axis[i] * first, 0.0f, grid.cells[i]);
      step.axis[i] = end - start.axis[i];
    }
    const uint32_t from_outside = (first > 0.0f).bits();
    uint32_t entered = 0;
    for (uint32_t left = (lanes & (first < last)).bits(); left != 0; left &= left - 1) {
      const int lane = first_bit(left);
      Stretch ray;
      for (int i = 0; i < 3; ++i) {
        ray.start[i] = lane_of(start.axis[i], lane);
        ray.step[i] = lane_of(step.axis[i], lane);
      }
      entered |= uint32_t{March::enters(grid, ray, from_outside >> lane & 1)} << lane;
    }
    return entered;
  }
};

}  // namespace vluxy
