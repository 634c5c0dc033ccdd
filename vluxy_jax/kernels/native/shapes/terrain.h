// The ground, which is one wall, as in shapes/terrain.py.
#pragma once

#include "shapes/rays.h"

namespace vluxy {

struct TerrainShape {
  static constexpr int kOrigin = 0, kFields = kOrigin + 3;
  static constexpr int kSharedArrays = 2;
  static constexpr Margin kMargin = kWallMargin;

  // Which of `lanes` have rays that enter it. They are in the world's frame.
  static VLUXY_FN Mask enters(OneWall fields, const SharedArray* shared, const Rays& rays, const Points& target,
                              Mask lanes) {
    const float top = shared[1].size > 0 ? shared[1].as<float>()[0] : 0.0f;
    const Floats above = rays.origin.axis[1] - fields[kOrigin + 1] - top;
    return lanes & (above >= 0.0f) & (above * rays.length < rays.counted * (rays.origin.axis[1] - target.axis[1]));
  }
};

}  // namespace vluxy
