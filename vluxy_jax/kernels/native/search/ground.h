// Adds Terrain to the walls that rays have met. Every device does it in the same way.
#pragma once

#include "call/views.h"
#include "search/packet.h"

namespace vluxy {

VLUXY_FN Weight weight_of_ground(const WallIndex& index, const Target& target) {
  const float* weights = index.weights_of(0);
  return index.rows(0)[0] == target.part ? Weight{}
                                         : Weight{weights[kCoarseWeight * kWidth], weights[kFineWeight * kWidth]};
}

VLUXY_FN Weight count_ground(const WallIndex& index, const Ray& ray, const Target& target) {
  const Weight weight = weight_of_ground(index, target);
  const bool is_entered =
      weight.coarse + weight.fine > 0 &&
      any(GroundShape::enters({index.leaf(0)}, index.shared, ray.everywhere(), target.everywhere(), first_lanes(1)));
  return is_entered ? weight : Weight{};
}

VLUXY_FN void trace_ground(const WallIndex& index, Packet& packet, Mask lanes) {
  if (const Weight weight = weight_of_ground(index, packet.target); weight.coarse + weight.fine > 0) {
    const Points target = packet.target.everywhere();
    lanes = lanes & packet.lanes & (packet.total.coarse < packet.limit);
    packet.total.add(GroundShape::enters({index.leaf(0)}, index.shared, packet.rays, target, lanes), weight);
  }
}

}  // namespace vluxy
