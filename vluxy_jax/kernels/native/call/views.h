// Views of one world's operands. They mirror kernels/query.py and scene/index.py.
#pragma once

#include <cmath>

#include "call/columns.h"
#include "shapes/table.h"

namespace vluxy {

// A value for each row, or one for all.
template <class Value>
struct Column {
  const Value* data = nullptr;
  int64_t size = 0;
  bool is_row_number = false;  // known to hold 0, 1, 2, ...

  VLUXY_FN Value operator[](int64_t row) const { return data[size == 1 ? 0 : row]; }
};

template <class Value>
VLUXY_HOT LanesOf<Value> gather(const Column<Value>& column, Ints rows) {
  if (column.size == 1) {
    return column.data[0];
  }
  if constexpr (std::is_same_v<Value, int32_t>) {
    if (column.is_row_number) {
      return rows;
    }
  }
  return gather(column.data, rows);
}

struct Positions {
  const float* xyz = nullptr;
  int64_t size = 0;

  VLUXY_FN const float* operator[](int64_t row) const { return xyz + 3 * row; }
};

struct Listeners {
  Positions position;
  VLUXY_COLUMNS(VLUXY_LISTENER_COLUMNS)
};

struct Sources {
  Positions position;
  VLUXY_COLUMNS(VLUXY_SOURCE_COLUMNS)
};

struct Segments {
  Positions start, end;
  VLUXY_COLUMNS(VLUXY_SEGMENT_COLUMNS)

  VLUXY_FN Ray ray(int64_t row, Margin which) const {
    const float* from = start[row];
    const float* to = end[row];
    const float x = from[0] - to[0], y = from[1] - to[1], z = from[2] - to[2];
    const float length = sqrtf(x * x + y * y + z * z);
    return {{from[0], from[1], from[2]},
            length,
            length - (which == kWallMargin ? margin[row] : outline_margin[row]),
            limit[row],
            body[row]};
  }

  VLUXY_FN Target target(int64_t row) const { return {{end[row][0], end[row][1], end[row][2]}, part[row]}; }
};

// The tables of walls in one call, each with an index of its own.
constexpr int kMostTables = 4;
// A search first takes each table that has losses as an index whose weights are those, and then every table as it is.
constexpr int kMostIndexes = 2 * kMostTables;

enum Sum { kOfWeights, kOfLosses, kOfWeightsAfterLosses };  // The last is for the first index that follows losses.

// The form of a wall index, which all the worlds of a batch share.
struct WallLayout {
  static constexpr int kMostLevels = 9;
  static constexpr int kMostLoose = 4;

  int first_operand = 0;
  Sum sum = kOfWeights;
  int shape = 0;  // a place in `Shapes`
  int fields = 0;
  int shared_arrays = 0;
  bool is_terrain = false;
  Margin margin = kWallMargin;
  int leaves = 0;
  int loose = 0;  // the last leaves, which are outside the tree
  // Level 0 has a block of bounds for each leaf in the tree, and the last level has one block, the root.
  int levels = 0;
  int first_block[kMostLevels] = {};
  int blocks[kMostLevels] = {};
  int total_blocks = 0;

  WallLayout() = default;
  WallLayout(int shape, int leaves)
      : shape(shape), leaves(leaves), loose(leaves <= kMostLoose ? leaves : 1), total_blocks(leaves) {
    fields = Shapes::kFields[shape];
    shared_arrays = Shapes::kSharedArrays[shape];
    is_terrain = shape == Shapes::place_of<GroundShape>();
    margin = Shapes::kMargins[shape];
    blocks[0] = leaves - loose;
    for (levels = blocks[0] > 0; levels > 0 && blocks[levels - 1] > 1; ++levels) {
      first_block[levels] = total_blocks;
      blocks[levels] = static_cast<int>(divide_up(blocks[levels - 1], kWidth));
      total_blocks += blocks[levels];
    }
  }
};

struct WallIndex {
  const WallLayout* layout = nullptr;
  const float* leaves = nullptr;
  const float* weights = nullptr;
  const int32_t* tags = nullptr;
  const float* bounds = nullptr;
  SharedArray shared[kMostSharedArrays] = {};

  VLUXY_FN const float* leaf(int64_t number) const { return leaves + number * layout->fields * kWidth; }
  VLUXY_FN const float* weights_of(int64_t leaf) const { return weights + leaf * 2 * kWidth; }
  VLUXY_FN const int32_t* owners(int64_t leaf) const { return tags + leaf * 2 * kWidth; }
  VLUXY_FN const int32_t* rows(int64_t leaf) const { return owners(leaf) + kWidth; }
  VLUXY_FN const float* block(int level, int64_t number) const {
    return bounds + (layout->first_block[level] + number) * 6 * kWidth;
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

// Which sources each listener may hear.
struct PairMask {
  const uint8_t* flags;  // [A, S], or null for all
  int64_t sources;
};

// All that a search reads and writes, but for the sources and the walls, which it meets in their trees.
struct World {
  Listeners listeners;
  PairMask mask;
  Results results;
  int indexes;  // of walls
};

}  // namespace vluxy
