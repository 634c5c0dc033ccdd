// Tests rays against the leaves of the wall index.
#pragma once

#include "call/views.h"
#include "search/packet.h"
#include "search/shaft.h"

namespace vluxy {

static_assert(kLanes == kWidth, "a CPU reads a whole block of the wall index into its lanes");

using Shafts = ShaftsIn<Row>;

// Reads the fields of all sixteen walls in a leaf.
struct WholeLeaf {
  const float* fields;
  Floats operator[](int field) const { return Floats::load(fields + field * kLanes); }
};

// Reads all sixteen boxes in a block of the wall index.
VLUXY_HOT Boxes whole_block(const float* block) {
  const WholeLeaf rows = {block};
  return {{{rows[0], rows[1], rows[2]}}, {{rows[3], rows[4], rows[5]}}};
}

// The walls of a leaf that are a listener's own body, or the part that a sound is parented to.
inline Mask exempt(const WallIndex& index, int leaf, Ints body, Ints part) {
  return (Ints::load(index.owners(leaf)) == body) | (Ints::load(index.rows(leaf)) == part);
}

// Which of the chosen walls of a leaf, which are all made of pieces, one localized ray enters.
template <class Shape>
VLUXY_APART Mask enters_any_piece(WholeLeaf walls, const SharedArray* shared, const Rays& ray, const Points& target,
                                  Mask chosen) {
  const Floats reach = walls[Shape::kReach], high[] = {reach, reach, reach};
  const Floats back = 0.0f - reach, low[] = {back, back, back};
  uint32_t entered = 0;
  for_each_lane(chosen & Sieve(Shape::half_of(walls), ray, target).is_near(low, high), [&](int lane) {
    const auto alone = [&](const Points& points) {
      return Points{{lane_of(points.axis[0], lane), lane_of(points.axis[1], lane), lane_of(points.axis[2], lane)}};
    };
    const Rays own = {alone(ray.origin), ray.length, ray.counted};
    entered |=
        enters_solid<Shape>(OneWall{walls.fields + lane}, shared, own, alone(target), lane_numbers() == lane).bits();
  });
  return Mask::from_bits(entered);
}

// Which of the chosen walls of a leaf one localized ray enters.
template <class Shape>
VLUXY_HOT Mask enters_leaf(WholeLeaf walls, const SharedArray* shared, const Rays& ray, const Points& target,
                           Mask chosen) {
  if constexpr (kHasSolids<Shape>) {
    const Floats form = walls[Shape::kForm];
    Mask entered = chosen & (form == kPlainBox);
    if (any(entered)) {
      entered = entered & Shape::is_entered(walls, ray, target);
    }
    if (const Mask round = chosen & (form < kPlainBox); any(round)) {
      entered = entered | (round & Shape::enters_round(walls, ray, target));
    }
    if (const Mask pieced = chosen & (form > kPlainBox); any(pieced)) {
      entered = entered | enters_any_piece<Shape>(walls, shared, ray, target, pieced);
    }
    return entered;
  } else {
    return chosen & Shape::is_entered(walls, ray, target);
  }
}

// Tests packets against the walls of some leaves: first it culls each leaf, then it tests every wall that is left.
template <class Shape, int kMostLeaves>
class WallTests {
 public:
  bool is_full() const { return leaves_ == kMostLeaves; }

  VLUXY_HOT void add(const WallIndex& index, int leaf, Packet& packet, const Shafts& shafts, int shaft) {
    const Mask is_parent = Ints::load(index.rows(leaf)) == packet.target.part;
    Visit& visit = visits_[leaves_];
    visit.touched = (shafts.touches(shaft, whole_block(index.block(0, leaf))) & !is_parent).bits();
    visit.fields = index.leaf(leaf);
    visit.weights = index.weights_of(leaf);
    visit.owners = index.owners(leaf);
    visit.packet = &packet;
    visit.heights = shafts.heights(shaft);
    leaves_ += visit.touched != 0;
  }

  void run(const WallIndex& index) {
    Slots upright, others, solids;
    for (int n = 0; n < leaves_; ++n) {
      Visit& visit = visits_[n];
      const WholeLeaf walls = {visit.fields};
      const Points end = Shape::localize(walls, visit.packet->target.everywhere());
      std::copy_n(end.axis, 3, visit.end);
      Mask touched = Mask::from_bits(visit.touched);
      if constexpr (kHasSolids<Shape>) {
        const Mask is_plain = walls[Shape::kForm] == kPlainBox;
        append_lanes(touched & !is_plain, n * kLanes, solids.list, solids.size);
        touched = touched & is_plain;
      }
      if constexpr (kMayBeUpright<Shape>) {
        const Mask is_upright = UprightShape::suits(walls, visit.heights);
        append_lanes(touched & is_upright, n * kLanes, upright.list, upright.size);
        touched = touched & !is_upright;
      }
      append_lanes(touched, n * kLanes, others.list, others.size);
    }
    if constexpr (kMayBeUpright<Shape>) {
      test<UprightShape>(upright);
    }
    test<Shape>(others);
    if constexpr (kHasSolids<Shape>) {
      test_solids(solids, index.shared);
    }
    leaves_ = 0;
  }

 private:
  struct Visit {
    Row<float> end[3];  // the source, in the frame of each wall
    const float* fields;
    const float* weights;
    const int32_t* owners;
    Packet* packet;
    uint32_t touched;
    Heights heights;
  };

  // Walls, as the number of a visit and then four bits of the lane.
  struct Slots {
    int32_t list[(kMostLeaves + 1) * kLanes];
    int size = 0;
  };

  template <class TestedAs>
  VLUXY_HOT void test(const Slots& slots) const {
#pragma GCC unroll 2
    for (int n = 0, size = slots.size; n < size; ++n) {
      const Visit& visit = visits_[static_cast<uint32_t>(slots.list[n]) / kLanes];
      const int lane = slots.list[n] & (kLanes - 1);
      const OneWall wall = {visit.fields + lane};
      const Points end = {{visit.end[0][lane], visit.end[1][lane], visit.end[2][lane]}};
      Packet& packet = *visit.packet;
      packet.total.add(enters<TestedAs>(wall, packet.rays, end) & !(packet.body == visit.owners[lane]),
                       OneWall{visit.weights + lane});
    }
  }

  // These are slow, so they come last, and are spared the rays that have met walls enough.
  void test_solids(const Slots& slots, const SharedArray* shared) const {
    for (int n = 0; n < slots.size; ++n) {
      const Visit& visit = visits_[static_cast<uint32_t>(slots.list[n]) / kLanes];
      const int lane = slots.list[n] & (kLanes - 1);
      Packet& packet = *visit.packet;
      const Mask lanes = packet.unfinished() & !(packet.body == visit.owners[lane]);
      if (any(lanes)) {
        const OneWall wall = {visit.fields + lane};
        const Points end = {{visit.end[0][lane], visit.end[1][lane], visit.end[2][lane]}};
        packet.total.add(enters_solid<Shape>(wall, shared, localized<Shape>(wall, packet.rays), end, lanes),
                         OneWall{visit.weights + lane});
      }
    }
  }

  Visit visits_[kMostLeaves];
  int leaves_ = 0;
};

}  // namespace vluxy
