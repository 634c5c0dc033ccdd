// A call's operands for a whole batch of worlds, as plain data that can be passed to a GPU.
// Under vmap every operand has the same number of leading batch axes, each of the batch's size or of size 1.
#pragma once

#include "call/views.h"

namespace vluxy {

constexpr int kMostAxes = 8;
constexpr int kMostOperands = 32;

template <int kAxes>
struct CallOf {
  struct Operand {
    char* data;  // null if it has no rows
    int64_t rows;
    int64_t bytes;          // in one world
    int64_t stride[kAxes];  // bytes along each batch axis, last axis first
  };

  int axes = 0;
  uint32_t sizes[kAxes] = {};  // last axis first
  int64_t worlds = 1;
  int64_t rows = 0;  // of the results in one world
  int64_t k = 1;
  int64_t sources = 0;
  WallLayout layout;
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

  VLUXY_FN void read(Positions& positions) {
    positions.size = next_->rows;
    read(positions.xyz);
  }

  VLUXY_FN void read(Listeners& ears) {
    (*this)(ears.position, ears.channels, ears.body, ears.ignore, ears.focus, ears.first, ears.stop);
    (*this)(ears.threshold, ears.range, ears.occlusion, ears.limit, ears.margin);
  }

  VLUXY_FN void read(Sources& sources) {
    (*this)(sources.position, sources.channels, sources.owner, sources.part);
    (*this)(sources.gain, sources.near, sources.far, sources.mode);
  }

  VLUXY_FN void read(Segments& segments) {
    (*this)(segments.start, segments.end, segments.margin, segments.limit, segments.body, segments.part);
  }

  VLUXY_FN void read(WallIndex& index) {
    (*this)(index.leaves, index.tags, index.bounds);
    index.layout = &call_.layout;
  }

  VLUXY_FN void read(World& world) {
    Results& results = world.results;
    (*this)(results.row, results.loudness, results.distance, results.walls);
    (*this)(world.listeners, world.walls, world.mask.flags);
    results.k = call_.k;
    world.mask.sources = call_.sources;
  }

  const CallOf<kAxes>& call_;
  const typename CallOf<kAxes>::Operand* next_;
  uint32_t place_[kAxes] = {};
};

}  // namespace vluxy
