// The part of a ray's line that lies in a convex solid, as in shapes/span.py.
#pragma once

#include "shapes/rays.h"

namespace vluxy {

VLUXY_FN Floats dot(const Points& a, const Points& b) {
  return mul_add(a.axis[2], b.axis[2], mul_add(a.axis[1], b.axis[1], a.axis[0] * b.axis[0]));
}

VLUXY_FN Points operator-(const Points& a, const Points& b) {
  return {{a.axis[0] - b.axis[0], a.axis[1] - b.axis[1], a.axis[2] - b.axis[2]}};
}

// Each end is a share of the way from the listener to the source, and comes from one division. Two that are equal on
// paper are then equal here.
struct Span {
  Floats enter = -kInfinity, leave = kInfinity;

  // Keeps what is behind a plane, given how far behind it the ray starts, and how fast it rises towards it.
  VLUXY_HOT void clip(Floats behind, Floats rise) {
    const Floats at = behind / rise;
    enter = select(rise < 0.0f, max(at, enter), enter);
    leave = select(rise > 0.0f, min(at, leave), leave);
    leave = select((rise == 0.0f) & (behind < 0.0f), -kInfinity, leave);
  }

  // Once this is false, no more clipping makes it true.
  VLUXY_HOT Mask is_met_before(Floats stop) const { return (enter <= leave) & (leave > 0.0f) & (enter < stop); }
  VLUXY_HOT Mask is_entered_before(Floats stop) const { return is_met_before(stop) & (enter >= 0.0f); }
};

}  // namespace vluxy
