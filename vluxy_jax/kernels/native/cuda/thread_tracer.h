// Counts the walls on one ray, in one thread, with a bit mask for each level of the tree as its only stack.
#pragma once

#include "views.h"

namespace vluxy {

class ThreadTracer {
 public:
  VLUXY_FN explicit ThreadTracer(const WallIndex& index) : index_(index) {}

  VLUXY_FN float count(const Ray& ray, const Target& target) const {
    return index_.has_boxes() ? walk<BoxShape>(ray, target) : walk<EdgeShape>(ray, target);
  }

 private:
  // A ray made a little thick, so that no rounding lets it miss the bounds of a wall that it enters.
  class Probe {
   public:
    VLUXY_FN Probe(const Ray& ray, const Target& target) : slack_(1e-5f * ray.length) {
      for (int i = 0; i < 3; ++i) {
        const float step = target.position[i] - ray.origin[i];
        origin_[i] = ray.origin[i];
        scale_[i] = 1 / (abs(step) < 1e-12f ? 1e-12f : step);
      }
    }

    // A bit for each of the first `boxes` of a block that the ray touches.
    VLUXY_FN uint32_t touches(const float* block, int boxes) const {
      uint32_t bits = 0;
      for (int lane = 0; lane < kLanes; ++lane) {
        float enter = 0, leave = 1;
        for (int i = 0; i < 3; ++i) {
          const float low = (block[i * kLanes + lane] - origin_[i] - slack_) * scale_[i];
          const float high = (block[(3 + i) * kLanes + lane] - origin_[i] + slack_) * scale_[i];
          enter = max(enter, scale_[i] > 0 ? low : high);
          leave = min(leave, scale_[i] > 0 ? high : low);
        }
        bits |= static_cast<uint32_t>(enter <= leave && lane < boxes) << lane;
      }
      return bits;
    }

   private:
    float origin_[3], scale_[3], slack_;
  };

  template <class Shape>
  VLUXY_FN float walk(const Ray& ray, const Target& target) const {
    const WallLayout& layout = *index_.layout;
    const Probe probe(ray, target);
    WallSum total;
    const auto test_leaf = [&](int leaf) {
      for (uint32_t left = probe.touches(index_.block(0, leaf), kLanes); left != 0; left &= left - 1) {
        const int lane = first_bit(left);
        const OneWall wall = {index_.leaf(leaf) + lane};
        const bool exempt =
            (ray.body >= 0 && index_.owners(leaf)[lane] == ray.body) || index_.rows(leaf)[lane] == target.part;
        total.add(!exempt && enters<Shape>(wall, ray.everywhere(), Shape::localize(wall, target.everywhere())), wall);
      }
    };
    for (int leaf = layout.blocks[0]; leaf < layout.leaves; ++leaf) {
      test_leaf(leaf);
    }
    // The blocks of each level that are still to be opened, among the children of the block above.
    uint32_t waiting[WallLayout::kMostLevels] = {};
    int level = layout.levels - 1;
    int parent = 0;
    if (level >= 0) {
      waiting[level] = 1;
    }
    while (level >= 0 && level < layout.levels && total.coarse < ray.limit) {
      if (waiting[level] == 0) {
        ++level;
        parent /= kLanes;
        continue;
      }
      const int block = parent * kLanes + first_bit(waiting[level]);
      waiting[level] &= waiting[level] - 1;
      if (level == 0) {
        test_leaf(block);
      } else {
        waiting[level - 1] = probe.touches(index_.block(level, block), layout.blocks[level - 1] - block * kLanes);
        parent = block;
        --level;
      }
    }
    return min(total.coarse + total.fine, ray.limit);
  }

  WallIndex index_;
};

}  // namespace vluxy
