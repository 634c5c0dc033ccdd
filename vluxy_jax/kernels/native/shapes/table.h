// The shapes that a wall index can hold. Each has its number of `kFields`, `localize` and `is_entered`.
#pragma once

#include <algorithm>

#include "shapes/box.h"
#include "shapes/edge.h"

namespace vluxy {

constexpr int kMostFields = std::max(BoxShape::kFields, EdgeShape::kFields);

constexpr bool is_a_shape(int64_t fields) { return fields == BoxShape::kFields || fields == EdgeShape::kFields; }

// Calls `work` with the shape that has so many fields.
template <class Work>
VLUXY_FN auto with_shape(int fields, const Work& work) {
  return fields == BoxShape::kFields ? work(BoxShape{}) : work(EdgeShape{});
}

}  // namespace vluxy
