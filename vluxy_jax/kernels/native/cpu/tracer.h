// Counts the walls on one ray or one packet, however long it is.
#pragma once

#include <utility>

#include "cpu/scratch.h"
#include "cpu/wall_tests.h"
#include "search/ground.h"

namespace vluxy {

class Tracer {
 public:
  // It may stop once it has met the ray's limit.
  Weight count(const WallIndex& index, const Ray& ray, const Target& target) {
    if (index.layout->is_terrain) {
      return count_ground(index, ray, target);
    }
    use(index);
    return Shapes::with(index.layout->shape, [&](auto shape) { return count_one<decltype(shape)>(ray, target); });
  }

  // Now and then it asks `could_win()` which lanes still could, and it may stop once none can.
  template <class CouldWin>
  void trace(const WallIndex& index, Packet& packet, const CouldWin& could_win) {
    if (index.layout->is_terrain) {
      trace_ground(index, packet, could_win());
      return;
    }
    use(index);
    Shapes::with(index.layout->shape, [&](auto shape) { trace_packet<decltype(shape)>(packet, could_win); });
  }

 private:
  static constexpr int kLeavesPerBatch = 4;
  // A shaft that meets more leaves than this for each of its rays is mostly empty space between them.
  static constexpr int kMostLeavesPerRay = 6;

  void use(const WallIndex& index) {
    index_ = index;
    frontier_.reserve(index.layout->leaves + kLanes);
    next_.reserve(index.layout->leaves + kLanes);
  }

  // Lists the leaves that the shaft touches in `frontier_`, the loose ones included. Gives -1 for more than `most`.
  int find_leaves(const Shafts& shaft, int most) {
    const WallLayout& layout = *index_.layout;
    int size = layout.levels > 0;
    frontier_[0] = 0;
    for (int level = layout.levels - 1; level > 0; --level) {
      int found = 0;
      for (int i = 0; i < size; ++i) {
        const int first = frontier_[i] * kLanes;
        const Mask children = first_lanes(layout.blocks[level - 1] - first);
        append_lanes(children & shaft.touches(0, whole_block(index_.block(level, frontier_[i]))), first, next_.data(),
                     found);
      }
      std::swap(frontier_, next_);
      size = found;
      if (size > most) {
        return -1;
      }
    }
    for (int leaf = layout.blocks[0]; leaf < layout.leaves; ++leaf) {
      frontier_[size++] = leaf;
    }
    return size;
  }

  // A lane for each wall.
  template <class Shape>
  Weight count_one(const Ray& ray, const Target& target) {
    const Rays rays = ray.everywhere();
    const Ints body = as_owner(ray.body);
    WallSum total;
    const auto test = [&](int leaf) {
      const WholeLeaf walls = {index_.leaf(leaf)};
      const Points end = Shape::localize(walls, target.everywhere());
      const Mask chosen = !exempt(index_, leaf, body, target.part);
      total.add(enters_leaf<Shape>(walls, index_.shared, localized<Shape>(walls, rays), end, chosen),
                WholeLeaf{index_.weights_of(leaf)});
    };
    if (index_.layout->levels == 0) {
      for (int leaf = 0; leaf < index_.layout->leaves; ++leaf) {
        test(leaf);
      }
    } else {
      const Shafts shaft({rays.origin, rays.origin}, target.everywhere());
      const int leaves = find_leaves(shaft, INT32_MAX);
      int touched = 0;
      for (int i = 0; i < leaves; ++i) {
        frontier_[touched] = frontier_[i];
        touched += any(shaft.touches(0, whole_block(index_.block(0, frontier_[i]))));
      }
      for (int i = 0; i < touched && (i % 4 != 3 || sum(total.coarse) < ray.limit); ++i) {
        test(frontier_[i]);
      }
    }
    return {sum(total.coarse), sum(total.fine)};
  }

  template <class Shape>
  void trace_each(Packet& packet) {
    const Points& origin = packet.rays.origin;
    const Row<float> x = origin.axis[0], y = origin.axis[1], z = origin.axis[2];
    const Row<float> length = packet.rays.length, counted = packet.rays.counted, limit = packet.limit;
    const Row<int32_t> body = packet.body;
    for_each_lane(packet.lanes, [&](int lane) {
      const Ray ray = {{x[lane], y[lane], z[lane]}, length[lane], counted[lane], limit[lane], body[lane]};
      packet.total.add(lane_numbers() == lane, count_one<Shape>(ray, packet.target));
    });
  }

  // A lane for each ray.
  template <class Shape, class CouldWin>
  void trace_packet(Packet& packet, const CouldWin& could_win) {
    const Shafts shaft(Boxes::all(packet.origins()), packet.target.everywhere());
    const int leaves = find_leaves(shaft, kMostLeavesPerRay * count_of(packet.lanes));
    if (leaves < 0) {
      trace_each<Shape>(packet);
      return;
    }
    WallTests<Shape, kLeavesPerBatch> tests;
    for (int i = 0; i < leaves; ++i) {
      tests.add(index_, frontier_[i], packet, shaft, 0);
      if (tests.is_full()) {
        tests.run(index_);
        if (!any(packet.lanes & could_win() & (packet.total.coarse < packet.limit))) {
          return;
        }
      }
    }
    tests.run(index_);
  }

  WallIndex index_;
  Scratch<int32_t> frontier_, next_;
};

}  // namespace vluxy
