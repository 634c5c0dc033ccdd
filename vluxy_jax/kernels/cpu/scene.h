// Views of one world's operands. They mirror query.py and scene/index.py.
#pragma once

#include <algorithm>
#include <cstdint>

#include "crossing.h"

namespace vluxy {

// A value for each row, or one for all.
template <class Value>
struct Column {
  const Value* data = nullptr;
  int64_t size = 0;
  bool is_row_number = false;

  Value operator[](int64_t row) const { return data[size == 1 ? 0 : row]; }

  LanesOf<Value> gather(const Row<int32_t>& rows) const {
    if (size == 1) {
      return data[0];
    }
    if constexpr (std::is_same_v<Value, int32_t>) {
      if (is_row_number) {
        return rows.all();
      }
    }
    Row<Value> values;
    for (int lane = 0; lane < kLanes; ++lane) {
      values[lane] = data[rows[lane]];
    }
    return values.all();
  }

  // The rows from `first` on. Lanes past the end repeat the last row.
  LanesOf<Value> run(int64_t first) const {
    if (first + kLanes <= size) {
      return LanesOf<Value>::load(data + first);
    }
    return gather(min(lane_numbers() + static_cast<int32_t>(first), Ints(static_cast<int32_t>(size - 1))));
  }

  // Most columns hold their default. One quick pass to notice that saves a cache miss per row later.
  void simplify() {
    if (holds([&](int64_t) { return LanesOf<Value>(data[0]); })) {
      size = 1;
    } else if constexpr (std::is_same_v<Value, int32_t>) {
      const Ints last = static_cast<int32_t>(size - 1);
      is_row_number = holds([&](int64_t first) { return min(lane_numbers() + static_cast<int32_t>(first), last); });
    }
  }

 private:
  template <class Expected>
  bool holds(Expected expected) const {
    for (int64_t first = 0; first < size; first += kLanes) {
      if (any(!(run(first) == expected(first)))) {
        return false;
      }
    }
    return true;
  }
};

struct Positions {
  const float* xyz = nullptr;
  int64_t size = 0;

  // The rows from `first` on. Lanes past the end are zero.
  Points run(int64_t first) const {
    float padded[3 * kLanes];
    const float* from = xyz + 3 * first;
    if (first + kLanes > size) {
      std::fill(std::copy(from, xyz + 3 * size, padded), padded + 3 * kLanes, 0.0f);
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
};

struct Listeners {
  Positions position;
  Column<int32_t> channels, body, ignore, focus, first, stop;
  Column<float> threshold, range, occlusion, limit, margin;
};

struct Sources {
  Positions position;
  Column<int32_t> channels, owner, part;
  Column<float> gain, near, far;
  Column<int32_t> mode;
};

struct Segments {
  Positions start, end;
  Column<float> margin, limit;
  Column<int32_t> body, part;
};

// The shape of a wall index, which all the worlds of a batch share.
struct WallLayout {
  static constexpr int kMostLevels = 9;

  int leaves = 0;
  int loose = 0;
  int fields = 0;
  // Level 0 has a block of bounds for each leaf in the tree, and the last level has one block, the root.
  int levels = 0;
  int first_block[kMostLevels] = {};
  int blocks[kMostLevels] = {};
  int total_blocks = 0;

  WallLayout() = default;
  WallLayout(int leaves, int loose, int fields) : leaves(leaves), loose(loose), fields(fields), total_blocks(leaves) {
    blocks[0] = leaves - loose;
    for (levels = blocks[0] > 0; levels > 0 && blocks[levels - 1] > 1; ++levels) {
      first_block[levels] = total_blocks;
      blocks[levels] = static_cast<int>(blocks_for(blocks[levels - 1]));
      total_blocks += blocks[levels];
    }
  }
};

struct WallIndex {
  const WallLayout* layout = nullptr;
  const float* leaves = nullptr;
  const int32_t* tags = nullptr;
  const float* bounds = nullptr;

  const float* leaf(int64_t number) const { return leaves + number * layout->fields * kLanes; }
  const int32_t* owners(int64_t leaf) const { return tags + leaf * 2 * kLanes; }
  const int32_t* rows(int64_t leaf) const { return owners(leaf) + kLanes; }
  const float* block(int level, int64_t number) const {
    return bounds + (layout->first_block[level] + number) * 6 * kLanes;
  }
};

// Each is [A, k].
struct Results {
  int32_t* row;
  float* loudness;
  float* distance;
  float* walls;
  int64_t k;
};

struct World {
  Listeners listeners;
  Sources sources;
  WallIndex walls;
  const uint8_t* mask;  // [A, S], or null
  Results results;
};

}  // namespace vluxy
