// Reads runs of a table's rows, in the order that XLA sorted them into.
#pragma once

#include "search/source_tree.h"

namespace vluxy {

// A row is live if it has a finite position and a channel.
VLUXY_FN SpotBlock spots_at(const Positions& positions, const Column<int32_t>& channels, Ints rows, Mask lanes) {
  const float* xyz = positions[rows.own];
  const Points at = {{xyz[0], xyz[1], xyz[2]}};
  const Mask finite = is_finite(at.axis[0]) & is_finite(at.axis[1]) & is_finite(at.axis[2]);
  return {at, rows, lanes & finite & !(gather(channels, rows) == 0)};
}

// The rows from place `first` of an order, with the last one repeated past the end. A null order is 0, 1, 2, ...
VLUXY_FN Ints rows_from(const int32_t* order, int64_t first, int64_t size) {
  const Ints places = min(lane_numbers() + static_cast<int32_t>(first), static_cast<int32_t>(size - 1));
  return order == nullptr ? places : gather(order, places);
}

}  // namespace vluxy
