// Counts the walls on one ray with a lane for each wall, or on a packet with a lane for each ray.
#pragma once

#include "cuda/wall_walk.h"
#include "search/ground.h"
#include "search/packet.h"

namespace vluxy {

// One that `kIsPlain` knows only the plain shapes. The calls that the others make would double a search's registers.
template <bool kIsPlain = false>
class Tracer {
 public:
  // The lane that found a wall copies it, so that a leaf's walls are fetched together and not one after another.
  struct alignas(16) CopiedWall {
    float end[3];  // the source, in the frame of the wall
    int32_t owner;
    Weight weight;
    float fields[Shapes::kMostFields];

    VLUXY_FN float one(int field) const { return fields[field]; }
    VLUXY_FN Floats operator[](int field) const { return one(field); }
  };

  struct PacketMemory {
    CopiedWall walls[kLanes];
    Row<float> coarse, fine;  // the packet's total before, to go back to
  };

  VLUXY_FN Tracer(const WallIndex& index, WallWalk::Memory& memory) : index_(index), memory_(memory) {}

  VLUXY_FN Weight count(const Ray& ray, const Target& target) const {
    if (!kIsPlain && index_.layout->is_terrain) {
      return count_ground(index_, ray, target);
    }
    return Shapes::with<kShapes>(index_.layout->shape,
                                 [&](auto shape) { return count_one<decltype(shape)>(ray, target); });
  }

  // Now and then it asks `could_win()` which lanes still could, and it may stop once none can.
  template <class CouldWin>
  VLUXY_FN void trace(Packet& packet, PacketMemory& memory, const CouldWin& could_win) const {
    if (!kIsPlain && index_.layout->is_terrain) {
      trace_ground(index_, packet, could_win());
      return;
    }
    const int rays = count_of(packet.lanes);
    const auto together = [&](auto shape) {
      return trace_together<decltype(shape)>(packet, memory, kMostWorkPerRay * rays, could_win);
    };
    memory.coarse = packet.total.coarse;
    memory.fine = packet.total.fine;
    if (rays < kFewestTogether || !Shapes::with<kShapes>(index_.layout->shape, together)) {
      packet.total = {memory.coarse.all(), memory.fine.all()};
      trace_each(packet);
    }
  }

 private:
  static constexpr int kShapes = kIsPlain ? kPlainShapes : Shapes::kSize - 1;
  static constexpr int kFewestTogether = 2;
  // Work is counted in tests of a wall. A shaft that takes more than this is mostly empty space between its rays.
  static constexpr int kMostWorkPerRay = 24;
  static constexpr int kWorkOfAStep = 2;

  VLUXY_FN OneWall wall_of(const WallWalk::Walls& walls) const { return {index_.leaf(walls.leaf) + walls.place}; }
  VLUXY_FN Weight weight_of(const WallWalk::Walls& walls) const {
    const float* weights = index_.weights_of(walls.leaf) + walls.place;
    return {weights[kCoarseWeight * kWidth], weights[kFineWeight * kWidth]};
  }
  VLUXY_FN int32_t owner_of(const WallWalk::Walls& walls) const { return index_.owners(walls.leaf)[walls.place]; }
  VLUXY_FN int32_t row_of(const WallWalk::Walls& walls) const { return index_.rows(walls.leaf)[walls.place]; }

  template <class Shape, class Wall>
  static VLUXY_FN bool is_plain(const Wall& wall) {
    if constexpr (kHasSolids<Shape>) {
      return (wall[Shape::kForm] == kPlainBox).own;
    } else {
      return true;
    }
  }

  // For a wall that is not plain. Each thread goes its own way through it.
  template <class Shape, class Wall>
  VLUXY_FN Mask enters_other(const Wall& wall, const Rays& rays, const Points& end, Mask lanes) const {
    if constexpr (kHasSolids<Shape>) {
      return {lanes.own && enters_solid<Shape>(wall, index_.shared, localized<Shape>(wall, rays), end, lanes).own};
    } else {
      return {false};
    }
  }

  template <class Shape>
  VLUXY_FN Weight count_one(const Ray& ray, const Target& target) const {
    const Rays rays = ray.everywhere();
    const Shaft shaft({rays.origin, rays.origin}, target.everywhere());
    Weight total;
    for (WallWalk walk(index_, memory_); !walk.is_over() && total.coarse < ray.limit;) {
      const WallWalk::Walls walls = walk.step(shaft);
      Mask entered = {false};
      WallSum own;
      if (walls.touched.own) {
        const OneWall wall = wall_of(walls);
        const Mask exempt = (as_owner(ray.body) == owner_of(walls)) | Mask{row_of(walls) == target.part};
        const Points end = Shape::localize(wall, target.everywhere());
        entered = is_plain<Shape>(wall) ? enters<Shape>(wall, rays, end) & !exempt
                                        : enters_other<Shape>(wall, rays, end, !exempt);
        const Weight weight = weight_of(walls);
        own = {weight.coarse, weight.fine};
      }
      for_each_lane(entered, [&](int lane) { total += {lane_of(own.coarse, lane), lane_of(own.fine, lane)}; });
    }
    return total;
  }

  VLUXY_FN void trace_each(Packet& packet) const {
    for_each_lane(packet.lanes, [&](int lane) {
      const auto read = [&](auto values) { return lane_of(values, lane); };
      const auto& [origin, length, counted] = packet.rays;
      const Ray ray = {{read(origin.axis[0]), read(origin.axis[1]), read(origin.axis[2])},
                       read(length),
                       read(counted),
                       read(packet.limit),
                       read(packet.body)};
      packet.total.add(lane_numbers() == lane, count(ray, packet.target));
    });
  }

  // False if it gave up, having spent its `budget` of work.
  template <class Shape, class CouldWin>
  VLUXY_FN bool trace_together(Packet& packet, PacketMemory& memory, int budget, const CouldWin& could_win) const {
    const Shaft shaft(Boxes::all(packet.origins()), packet.target.everywhere());
    for (WallWalk walk(index_, memory_); !walk.is_over();) {
      const WallWalk::Walls walls = walk.step(shaft);
      const int found = count_of(walls.touched);
      budget -= kWorkOfAStep + found;
      if (budget < 0) {
        return false;
      }
      if (found > 0) {
        test_walls<Shape>(walls, shaft.heights(0), packet, memory);
        if (!walk.is_over() && !any(packet.lanes & could_win() & (packet.total.coarse < packet.limit))) {
          break;
        }
      }
    }
    return true;
  }

  template <class Shape>
  VLUXY_FN void test_walls(const WallWalk::Walls& walls, Heights heights, Packet& packet, PacketMemory& memory) const {
    CopiedWall copy;
    Mask blocks = {false}, is_upright = {false};
    if (walls.touched.own) {
      for (int field = 0; field < Shape::kFields; ++field) {
        copy.fields[field] = wall_of(walls)[field].own;
      }
      copy.weight = weight_of(walls);
      copy.owner = owner_of(walls);
      const Points end = Shape::localize(copy, packet.target.everywhere());
      for (int i = 0; i < 3; ++i) {
        copy.end[i] = end.axis[i].own;
      }
      blocks = {row_of(walls) != packet.target.part};
      if constexpr (kMayBeUpright<Shape>) {
        is_upright = UprightShape::suits(copy, heights) & Mask{is_plain<Shape>(copy)};
      }
    }
    const uint32_t upright = (blocks & is_upright).bits(), others = (blocks & !is_upright).bits();
    const int first_other = count_bits(upright);
    if (blocks.own) {
      memory.walls[is_upright.own ? rank_in(upright).own : first_other + rank_in(others).own] = copy;
    }
    warp::sync();
    if constexpr (kMayBeUpright<Shape>) {
      test_copies<UprightShape>(memory, 0, first_other, packet);
    }
    test_copies<Shape>(memory, first_other, first_other + count_bits(others), packet);
  }

  template <class TestedAs>
  VLUXY_FN void test_copies(const PacketMemory& memory, int begin, int end, Packet& packet) const {
    for (int n = begin; n < end; ++n) {
      const CopiedWall wall = memory.walls[n];
      const Points source = {{wall.end[0], wall.end[1], wall.end[2]}};
      const Mask lanes = !(packet.body == wall.owner);
      packet.total.add(is_plain<TestedAs>(wall)
                           ? enters<TestedAs>(wall, packet.rays, source) & lanes
                           : enters_other<TestedAs>(wall, packet.rays, source, lanes & packet.unfinished()),
                       wall.weight);
    }
  }

  const WallIndex& index_;
  WallWalk::Memory& memory_;
};

}  // namespace vluxy
