// The walls of a small world. Each ray is tested against all of them, a lane for each.
#pragma once

#include "cpu/wall_tests.h"

namespace vluxy {

// A point in the frames of the walls of each leaf.
using Local = Points[WallLayout::kMostLoose];

struct LocalRay {
  const Local *origin, *target;
  float length, counted;
  int32_t body, part;
};

template <class Shape>
class FewWalls {
 public:
  static constexpr Margin kMargin = Shape::kMargin;

  // `losses` is the same table with those for its weights, or null.
  FewWalls(const WallIndex& index, const WallIndex* losses, Heights rays)
      : index_(index), losses_(losses), count_(index.layout->leaves), are_plain_(losses == nullptr) {
    const auto [bottom, top] = rays;
    for (int number = 0; number < count_; ++number) {
      Leaf& leaf = leaves_[number];
      leaf.walls = {index.leaf(number)};
      const WholeLeaf weights = {index.weights_of(number)};
      const Floats coarse = weights[kCoarseWeight], fine = weights[kFineWeight];
      leaf.solid = coarse + fine > 0.0f;
      are_plain_ &= !any(leaf.solid & !((coarse == 1.0f) & (fine == 0.0f)));
      if (losses != nullptr) {
        const WholeLeaf loss = {losses->weights_of(number)};
        leaf.solid = leaf.solid | (loss[kCoarseWeight] + loss[kFineWeight] > 0.0f);
      }
      leaf.is_upright = false;
      if constexpr (kMayBeUpright<Shape>) {
        const Boxes bounds = whole_block(index.block(0, number));
        const float slack = (top - bottom) * 4e-6f;
        leaf.solid = leaf.solid & (bounds.low.axis[1] <= top + slack) & (bounds.high.axis[1] >= bottom - slack);
        leaf.is_upright = !any(leaf.solid & !UprightShape::suits(leaf.walls, rays));
        if constexpr (kHasSolids<Shape>) {
          leaf.is_upright &= !any(leaf.solid & !(leaf.walls[Shape::kForm] == kPlainBox));
        }
      }
    }
  }

  VLUXY_HOT void localize(const Points& point, Local& local) const {
    for (int number = 0; number < count_; ++number) {
      const Leaf& leaf = leaves_[number];
      if (kMayBeUpright<Shape> && leaf.is_upright) {
        const Points flat = UprightShape::localize(leaf.walls, point);
        local[number].axis[0] = flat.axis[0];
        local[number].axis[2] = flat.axis[2];
      } else {
        local[number] = Shape::localize(leaf.walls, point);
      }
    }
  }

  bool have_losses() const { return losses_ != nullptr; }

  // Adds the walls on each of some rays to its `met`, and any losses to its `lost`.
  void count(const LocalRay* rays, int size, Weight* met, Weight* lost) const {
    for (int number = 0; number < count_; ++number) {
      if (kMayBeUpright<Shape> && leaves_[number].is_upright) {
        count_in<UprightShape>(number, rays, size, met, lost);
      } else {
        count_in<Shape>(number, rays, size, met, lost);
      }
    }
  }

 private:
  struct Leaf {
    WholeLeaf walls;
    Mask solid;  // those that a ray could meet, and that have a weight or a loss
    bool is_upright;
  };

  static VLUXY_FN Weight sum_of(Mask walls, const float* weights) {
    WallSum total;
    total.add(walls, WholeLeaf{weights});
    return {sum(total.coarse), sum(total.fine)};
  }

  template <class TestedAs>
  VLUXY_FN void count_in(int number, const LocalRay* rays, int size, Weight* met, Weight* lost) const {
    const Leaf& leaf = leaves_[number];
    for (int n = 0; n < size; ++n) {
      const LocalRay& ray = rays[n];
      const Rays local = {(*ray.origin)[number], ray.length, ray.counted};
      const Mask chosen = leaf.solid & !exempt(index_, number, ray.body, ray.part);
      const Mask entered = enters_leaf<TestedAs>(leaf.walls, index_.shared, local, (*ray.target)[number], chosen);
      if (are_plain_) {
        met[n].coarse += count_of(entered);
      } else {
        met[n] += sum_of(entered, index_.weights_of(number));
        if (have_losses()) {
          lost[n] += sum_of(entered, losses_->weights_of(number));
        }
      }
    }
  }

  WallIndex index_;
  const WallIndex* losses_;
  Leaf leaves_[WallLayout::kMostLoose];
  int count_;
  bool are_plain_;  // each weighs 0 or 1, so they can be counted and need no adding up
};

}  // namespace vluxy
