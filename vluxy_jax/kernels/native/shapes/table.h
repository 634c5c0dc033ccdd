// The shapes that a wall index can hold. Each has `kFields`, `kMargin`, `localize` and `is_entered`.
#pragma once

#include <algorithm>

#include "shapes/box.h"
#include "shapes/edge.h"
#include "shapes/rectangle.h"

namespace vluxy {

template <class First, class... Rest>
struct TableOfShapes {
  static constexpr int kSize = 1 + sizeof...(Rest);
  static constexpr int kMostFields = std::max({First::kFields, Rest::kFields...});
  static constexpr int kFields[] = {First::kFields, Rest::kFields...};
  static constexpr Margin kMargins[] = {First::kMargin, Rest::kMargin...};

  // Calls `work` with the shape that has this place in the table.
  template <class Work>
  static VLUXY_FN auto with(int place, const Work& work) {
    if constexpr (sizeof...(Rest) > 0) {
      if (place > 0) {
        return TableOfShapes<Rest...>::with(place - 1, work);
      }
    }
    return work(First{});
  }
};

using Shapes = TableOfShapes<BoxShape, EdgeShape, RectangleShape>;  // in the order of Python's `SHAPES`

}  // namespace vluxy
