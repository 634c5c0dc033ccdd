// Reads sixteen rows of a column at once.
#pragma once

#include <algorithm>

#include "call/views.h"

namespace vluxy {

// The rows from `first` on, with the last one repeated past the end.
inline Ints rows_at(int64_t first, int64_t size) {
  return min(lane_numbers() + static_cast<int32_t>(first), Ints(static_cast<int32_t>(size - 1)));
}

template <class Value>
LanesOf<Value> run_at(const Column<Value>& column, int64_t first) {
  if (first + kLanes <= column.size) {
    return LanesOf<Value>::load(column.data + first);
  }
  return gather(column, rows_at(first, column.size));
}

// Lanes past the end are zero.
inline Points run_at(const Positions& positions, int64_t first) {
  float padded[3 * kLanes];
  const float* from = positions[first];
  if (first + kLanes > positions.size) {
    std::fill(std::copy(from, positions[positions.size], padded), padded + 3 * kLanes, 0.0f);
    from = padded;
  }
  Row<float> x, y, z;
  for (int lane = 0; lane < kLanes; ++lane) {
    x[lane] = from[3 * lane];
    y[lane] = from[3 * lane + 1];
    z[lane] = from[3 * lane + 2];
  }
  return {{x.all(), y.all(), z.all()}};
}

// Most columns hold their default. One quick pass to notice that saves a cache miss per row later.
inline void simplify(Column<int32_t>& column) {
  const auto holds = [&](auto expected) {
    for (int64_t first = 0; first < column.size; first += kLanes) {
      if (any(!(run_at(column, first) == expected(first)))) {
        return false;
      }
    }
    return true;
  };
  if (holds([&](int64_t) { return Ints(column.data[0]); })) {
    column.size = 1;
  } else {
    column.is_row_number = holds([&](int64_t first) { return rows_at(first, column.size); });
  }
}

}  // namespace vluxy
