// A call's operands for a whole batch of worlds, as plain data that can be passed to a GPU.
// Under vmap every operand has the same number of leading batch axes, each of the batch's size or of size 1.
#pragma once

#include "views.h"

namespace vluxy {

struct Batch {
  static constexpr int kMostAxes = 8;
  static constexpr int kMostOperands = 28;

  struct Operand {
    const char* data;
    int64_t rows;
    int64_t bytes;              // in one world
    int64_t stride[kMostAxes];  // bytes along each batch axis, last axis first
  };

  int axes = 0;
  int64_t sizes[kMostAxes] = {};  // last axis first
  int64_t worlds = 1;
  Operand operands[kMostOperands] = {};
};

// Reads one world's operands, in the order in which native.py passes them.
class Reader {
 public:
  VLUXY_FN Reader(const Batch& batch, int64_t world) : axes_(batch.axes), next_(batch.operands) {
    for (int axis = 0; axis < axes_; ++axis) {
      place_[axis] = world % batch.sizes[axis];
      world /= batch.sizes[axis];
    }
  }

  template <class... Views>
  VLUXY_FN void operator()(Views&... views) {
    (read(views), ...);
  }

 private:
  template <class Value>
  VLUXY_FN void read(const Value*& data) {
    const char* bytes = next_->data;
    for (int axis = 0; axis < axes_; ++axis) {
      bytes += place_[axis] * next_->stride[axis];
    }
    data = next_->rows > 0 ? reinterpret_cast<const Value*>(bytes) : nullptr;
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

  int axes_;
  const Batch::Operand* next_;
  int64_t place_[Batch::kMostAxes];
};

struct SearchCall {
  Batch batch;
  WallLayout layout;
  Results results;
  int64_t listeners;

  // `extras` are the operands that a back end takes after the common ones.
  template <class... Extras>
  VLUXY_FN World world(int64_t number, Extras&... extras) const {
    World world;
    Listeners& ears = world.listeners;
    Sources& sources = world.sources;
    Reader read(batch, number);
    read(ears.position, ears.channels, ears.body, ears.ignore, ears.focus, ears.first, ears.stop);
    read(ears.threshold, ears.range, ears.occlusion, ears.limit, ears.margin);
    read(sources.position, sources.channels, sources.owner, sources.part);
    read(sources.gain, sources.near, sources.far, sources.mode);
    read(world.walls.leaves, world.walls.tags, world.walls.bounds, world.mask, extras...);
    world.walls.layout = &layout;
    const int64_t at = number * listeners * results.k;
    world.results = {results.row + at, results.loudness + at, results.distance + at, results.walls + at, results.k};
    return world;
  }
};

struct CountCall {
  Batch batch;
  WallLayout layout;
  float* result;
  int64_t rows;

  VLUXY_FN void world(int64_t number, Segments& segments, WallIndex& index) const {
    Reader read(batch, number);
    read(segments.start, segments.end, segments.margin, segments.limit, segments.body, segments.part);
    read(index.leaves, index.tags, index.bounds);
    index.layout = &layout;
  }
};

}  // namespace vluxy
