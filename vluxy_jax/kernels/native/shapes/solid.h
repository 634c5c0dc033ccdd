// Walls of any solid shape, as in shapes/solid.py. Each has the fields of its box, and then says what is in that box.
// Those that are plain boxes are tested as such, by `is_entered`, and the others by `enters_solid`.
#pragma once

#include "shapes/convex.h"
#include "shapes/rectangle.h"
#include "shapes/round.h"

namespace vluxy {

// The field `kForm` is one of these, or a number of records of `Piece`.
constexpr float kPlainBox = 0, kBall = -1, kCylinder = -2;

template <class Box>
struct InBox : Box {
  // The solid lies within the box grown by the factor `kReach`.
  static constexpr int kReach = Box::kFields, kFirstPiece = kReach + 1, kForm = kFirstPiece + 1, kFields = kForm + 1;
  static constexpr int kSharedArrays = 2;
};

struct SolidShape : InBox<BoxShape> {
  template <class Walls>
  static VLUXY_FN Points half_of(Walls walls) {
    return {{walls[kHalf], walls[kHalf + 1], walls[kHalf + 2]}};
  }

  template <class Walls>
  static VLUXY_FN Mask enters_round(Walls walls, const Rays& rays, const Points& target) {
    return enters_ball_or_cylinder(walls[kForm] == kCylinder, half_of(walls), rays, target);
  }
};

struct FlatSolidShape : InBox<RectangleShape> {
  template <class Walls>
  static VLUXY_FN Points half_of(Walls walls) {
    return {{walls[kHalf], 1.0f, walls[kHalf + 1]}};
  }

  template <class Walls>
  static VLUXY_FN Mask enters_round(Walls walls, const Rays& rays, const Points& target) {
    return enters_disc(walls[kHalf], rays, target);
  }
};

template <class Shape>
constexpr bool kHasSolids = std::is_same_v<Shape, SolidShape> || std::is_same_v<Shape, FlatSolidShape>;

template <class Shape>
constexpr bool kMayBeUpright = std::is_base_of_v<BoxShape, Shape>;

// A field that should be a small whole number, whatever it is.
VLUXY_HOT int32_t as_count(float field) { return field > 0 && field < 0x1p30f ? static_cast<int32_t>(field) : 0; }

// Which of `lanes` have localized rays that enter one wall, which is no plain box.
template <class Shape, class Wall>
VLUXY_HOT Mask enters_solid(const Wall& wall, const SharedArray* shared, const Rays& rays, const Points& target,
                            Mask lanes) {
  const float first = wall.one(Shape::kFirstPiece), form = wall.one(Shape::kForm);
  return form < kPlainBox
             ? lanes & Shape::enters_round(wall, rays, target)
             : enters_pieces(shared, as_count(first), as_count(form), Shape::half_of(wall), rays, target, lanes);
}

}  // namespace vluxy
