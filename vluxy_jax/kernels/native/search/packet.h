// A ray for each of some lanes, all ending at one source, and the walls that they have met so far.
#pragma once

#include "search/bounds.h"

namespace vluxy {

// An owner that no wall has, for a listener that has no body.
VLUXY_FN Ints as_owner(Ints body) { return select(body < 0, INT32_MIN, body); }

struct Packet {
  Rays rays;
  Floats limit;
  Ints body;  // from `as_owner`
  WallSum total;
  Mask lanes;  // those that meet the walls now being traced
  Target target;

  VLUXY_FN Box origins() const { return Box::around(rays.origin, lanes); }
  VLUXY_FN Mask unfinished() const { return lanes & (total.coarse < limit); }
  VLUXY_FN Floats walls() const { return min(total.coarse + total.fine, limit); }
};

}  // namespace vluxy
