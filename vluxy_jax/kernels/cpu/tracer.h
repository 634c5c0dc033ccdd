// Counts the walls on one ray, or on sixteen that end at one source.
#pragma once

#include <utility>

#include "columns.h"
#include "scratch.h"
#include "shaft.h"

namespace vluxy {

// Reads the fields of all sixteen walls in a leaf.
struct WholeLeaf {
  const float* fields;
  VLUXY_FN Floats operator[](int field) const { return Floats::load(fields + field * kLanes); }
};

struct Packet {
  Rays rays;
  Floats limit;
  Ints body;
};

class Tracer {
 public:
  void use(const WallIndex& index) {
    index_ = index;
    frontier_.reserve(index.layout->leaves + kLanes);
    next_.reserve(index.layout->leaves + kLanes);
  }

  float count(const Ray& ray, const Target& target) {
    return index_.has_boxes() ? count_one<BoxShape>(ray, target) : count_one<EdgeShape>(ray, target);
  }

  // Counts for the `live` lanes. On a long way it asks `could_win(walls so far)`, and drops the lanes that cannot.
  template <class CouldWin>
  Floats count(const Packet& packet, const Target& target, Mask& live, const CouldWin& could_win) {
    return index_.has_boxes() ? count_packet<BoxShape>(packet, target, live, could_win)
                              : count_packet<EdgeShape>(packet, target, live, could_win);
  }

 private:
  static constexpr int kLeavesPerBatch = 8;
  // A shaft that meets more leaves than this for each of its rays is mostly empty space between them.
  static constexpr int kMostLeavesPerRay = 6;

  // Lists the leaves that the shaft touches in `frontier_`, the loose ones included. Gives -1 for more than `most`.
  int find_leaves(const Shaft& shaft, int most) {
    const WallLayout& layout = *index_.layout;
    int size = layout.levels > 0;
    frontier_[0] = 0;
    for (int level = layout.levels - 1; level > 0; --level) {
      int found = 0;
      for (int i = 0; i < size; ++i) {
        const int first = frontier_[i] * kLanes;
        const Mask children = first_lanes(layout.blocks[level - 1] - first);
        append_lanes(children & shaft.touches(index_.block(level, frontier_[i])), first, next_.data(), found);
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
  float count_one(const Ray& ray, const Target& target) {
    const Rays rays = ray.everywhere();
    const Ints body = ray.body < 0 ? INT32_MIN : ray.body;
    WallSum total;
    const auto test = [&](int leaf) {
      const WholeLeaf walls = {index_.leaf(leaf)};
      const Mask exempt = (Ints::load(index_.owners(leaf)) == body) | (Ints::load(index_.rows(leaf)) == target.part);
      total.add(Shape::is_entered(walls, rays, Shape::localize(walls, target.everywhere())) & !exempt, walls);
    };
    if (index_.layout->levels == 0) {
      for (int leaf = 0; leaf < index_.layout->leaves; ++leaf) {
        test(leaf);
      }
    } else {
      const Shaft shaft(Box::at(ray.origin[0], ray.origin[1], ray.origin[2]), target.position);
      const int leaves = find_leaves(shaft, INT32_MAX);
      int touched = 0;
      for (int i = 0; i < leaves; ++i) {
        frontier_[touched] = frontier_[i];
        touched += any(shaft.touches(index_.block(0, frontier_[i])));
      }
      for (int i = 0; i < touched && (i % 4 != 3 || sum(total.coarse) < ray.limit); ++i) {
        test(frontier_[i]);
      }
    }
    return std::min(sum(total.coarse) + sum(total.fine), ray.limit);
  }

  template <class Shape>
  Floats count_each(const Packet& packet, const Target& target, Mask live) {
    const Points& origin = packet.rays.origin;
    const Row<float> x = origin.axis[0], y = origin.axis[1], z = origin.axis[2];
    const Row<float> length = packet.rays.length, counted = packet.rays.counted, limit = packet.limit;
    const Row<int32_t> body = packet.body;
    Floats walls = 0.0f;
    for_each_lane(live, [&](int lane) {
      const Ray ray = {{x[lane], y[lane], z[lane]}, length[lane], counted[lane], limit[lane], body[lane]};
      walls = select(lane_numbers() == lane, count_one<Shape>(ray, target), walls);
    });
    return walls;
  }

  // A lane for each ray.
  template <class Shape, class CouldWin>
  Floats count_packet(const Packet& packet, const Target& target, Mask& live, const CouldWin& could_win) {
    const int rays = count_of(live);
    if (rays <= (index_.layout->levels == 0 ? 4 : 1)) {
      return count_each<Shape>(packet, target, live);
    }
    const Shaft shaft(Box::around(packet.rays.origin, live), target.position);
    const int leaves = find_leaves(shaft, kMostLeavesPerRay * rays);
    if (leaves < 0) {
      return count_each<Shape>(packet, target, live);
    }
    const Ints body = select(packet.body < 0, INT32_MIN, packet.body);
    WallSum total;
    for (int begin = 0; begin < leaves; begin += kLeavesPerBatch) {
      if (begin > 0) {
        live = live & could_win(min(total.coarse, packet.limit));
        if (!any(live & (total.coarse < packet.limit))) {
          break;
        }
      }
      const int32_t* batch = frontier_.data() + begin;
      Row<float> ends[kLeavesPerBatch][3];
      int32_t slots[(kLeavesPerBatch + 1) * kLanes];
      int found = 0;
      for (int i = 0; i < std::min(kLeavesPerBatch, leaves - begin); ++i) {
        const Mask exempt = Ints::load(index_.rows(batch[i])) == target.part;
        append_lanes(shaft.touches(index_.block(0, batch[i])) & !exempt, i * kLanes, slots, found);
        const Points local = Shape::localize(WholeLeaf{index_.leaf(batch[i])}, target.everywhere());
        std::copy_n(local.axis, 3, ends[i]);
      }
      for (int n = 0; n < found; ++n) {
        const uint32_t i = static_cast<uint32_t>(slots[n]) / kLanes, lane = slots[n] & (kLanes - 1);
        const OneWall wall = {index_.leaf(batch[i]) + lane};
        const Points end = {{ends[i][0][lane], ends[i][1][lane], ends[i][2][lane]}};
        total.add(Shape::is_entered(wall, packet.rays, end) & !(body == index_.owners(batch[i])[lane]), wall);
      }
    }
    return min(total.coarse + total.fine, packet.limit);
  }

  WallIndex index_;
  Scratch<int32_t> frontier_, next_;
};

}  // namespace vluxy
