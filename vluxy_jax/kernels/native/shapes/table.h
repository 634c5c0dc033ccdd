// The shapes that a wall index can hold. Each has `kFields`, `kSharedArrays` and `kMargin`. All but Terrain, which is
// one wall and needs no tree, have `localize` and `is_entered`.
#pragma once

#include <algorithm>
#include <type_traits>

#include "shapes/box.h"
#include "shapes/edge.h"
#include "shapes/rectangle.h"
#include "shapes/solid.h"
#include "shapes/terrain.h"

namespace vluxy {

template <class First, class... Rest>
struct TableOfShapes {
  static constexpr int kSize = 1 + sizeof...(Rest);
  static constexpr int kMostFields = std::max({First::kFields, Rest::kFields...});
  static constexpr int kFields[] = {First::kFields, Rest::kFields...};
  static constexpr int kSharedArrays[] = {First::kSharedArrays, Rest::kSharedArrays...};
  static constexpr Margin kMargins[] = {First::kMargin, Rest::kMargin...};

  template <class Shape>
  static constexpr int place_of() {
    if constexpr (std::is_same_v<Shape, First>) {
      return 0;
    } else {
      return 1 + TableOfShapes<Rest...>::template place_of<Shape>();
    }
  }

  // Calls `work` with the shape that has this place in the table, among the first few. It is never Terrain, the last.
  template <int kAmong = kSize - 1, class Work>
  static VLUXY_FN auto with(int place, const Work& work) {
    if constexpr (kAmong > 1) {
      if (place > 0) {
        return TableOfShapes<Rest...>::template with<kAmong - 1>(place - 1, work);
      }
    }
    return work(First{});
  }
};

// As Python's `SHAPES`.
using Shapes = TableOfShapes<BoxShape, EdgeShape, RectangleShape, SolidShape, FlatSolidShape, GroundShape>;
static_assert(Shapes::place_of<GroundShape>() == Shapes::kSize - 1);

// The shapes that need no call out of line come first.
constexpr int kPlainShapes = Shapes::place_of<SolidShape>();

}  // namespace vluxy
