// A call's operands for a whole batch of worlds, as plain data that can be passed to a GPU.
// Under vmap every operand has the same number of leading batch axes, each of the batch's size or of size 1.
#pragma once

#include <algorithm>

#include "call/views.h"

namespace vluxy {

constexpr int kMostAxes = 8;
// A search has four results, the listeners, the mask, the sources or their tree, and the walls. One round corners has
// no walls, but seven results and sixteen other operands.
constexpr int kOperandsPerIndex = 4 + kMostSharedArrays;
constexpr int kMostOperands =
    (1 + Listeners::kColumns) + 1 + (1 + Sources::kColumns) + std::max(4 + kOperandsPerIndex * kMostTables, 7 + 16);
static_assert(Listeners::kColumns + Sources::kColumns <= 32, "the attribute `shared` has a bit for each column");
static_assert(kMostTables <= 4 && Shapes::kSize < 255, "the attribute `shapes` has a byte for each table");

// The sizes of one world.
struct Sizes {
  int64_t rows = 0;  // of the results
  int64_t k = 1;
  int64_t sources = 0;
  int operand_count = 0;
  int indexes = 0;
  WallLayout layouts[kMostIndexes];
};

template <int kAxes>
struct CallOf : Sizes {
  struct Operand {
    char* data;  // null if it has no rows
    int64_t rows;
    int64_t bytes;          // in one world
    int64_t stride[kAxes];  // bytes along each batch axis, last axis first
  };

  int axes = 0;
  uint32_t sizes[kAxes] = {};  // last axis first
  int64_t worlds = 1;
  Operand operands[kMostOperands] = {};
};

using Call = CallOf<kMostAxes>;

// Reads one world's operands, in the order in which `Operands` took them.
template <int kAxes>
class Reader {
 public:
  VLUXY_FN Reader(const CallOf<kAxes>& call, uint32_t world) : call_(call), next_(call.operands) {
    for (int axis = 0; axis < kAxes && axis < call.axes; ++axis) {
      place_[axis] = world % call.sizes[axis];
      world /= call.sizes[axis];
    }
  }

  template <class... Views>
  VLUXY_FN void operator()(Views&... views) {
    (read(views), ...);
  }

  VLUXY_FN WallIndex walls(int number) const {
    Reader reader = *this;
    const WallLayout& layout = call_.layouts[number];
    reader.next_ = call_.operands + layout.first_operand;
    WallIndex index = {&layout};
    reader(index.leaves, index.weights, index.tags, index.bounds);
    if (layout.shared_arrays > 0) {
      reader(index.shared[0], index.shared[1]);
    }
    index.weights = index.weights_of(layout.sum == kOfLosses ? layout.leaves : 0);
    return index;
  }

 private:
  template <class Value>
  VLUXY_FN void read(Value*& data) {
    char* bytes = next_->data;
    for (int axis = 0; axis < kAxes && axis < call_.axes; ++axis) {
      bytes += place_[axis] * next_->stride[axis];
    }
    data = reinterpret_cast<Value*>(bytes);
    ++next_;
  }

  template <class Value>
  VLUXY_FN void read(Column<Value>& column) {
    column.size = next_->rows;
    read(column.data);
  }

  VLUXY_FN void read(SharedArray& array) {
    array.size = next_->rows;
    read(array.data);
  }

  VLUXY_FN void read(Positions& positions) {
    positions.size = next_->rows;
    read(positions.xyz);
  }

  VLUXY_FN void read(Listeners& listeners) { read_table(listeners, listeners.position); }
  VLUXY_FN void read(Sources& sources) { read_table(sources, sources.position); }
  VLUXY_FN void read(Segments& segments) { read_table(segments, segments.start, segments.end); }

  template <class Table, class... Leading>
  VLUXY_FN void read_table(Table& table, Leading&... positions) {
    (*this)(positions...);
    table.for_each_column([this](auto& column) { this->read(column); });
  }

  VLUXY_FN void read(World& world) {
    Results& results = world.results;
    (*this)(results.row, results.loudness, results.distance, results.walls);
    (*this)(world.listeners, world.mask.flags);
    world.indexes = call_.indexes;
    results.k = call_.k;
    world.mask.sources = call_.sources;
  }

  const CallOf<kAxes>& call_;
  const typename CallOf<kAxes>::Operand* next_;
  uint32_t place_[kAxes] = {};
};

}  // namespace vluxy
