// Turns XLA's buffers into views of one world. Under vmap every buffer has the same number of leading batch axes,
// each of the batch's size or of size 1.
#pragma once

#include <stdexcept>
#include <vector>

#include "scene.h"
#include "xla/ffi/api/ffi.h"

namespace vluxy {

namespace ffi = xla::ffi;

inline void require(bool holds, const char* problem) {
  if (!holds) {
    throw std::invalid_argument(problem);
  }
}

// The operands of a call, to be declared in the order in which native.py passes them.
class Operands {
 public:
  static constexpr size_t kMostBatchAxes = 32;

  Operands(ffi::RemainingArgs args, ffi::Span<const int64_t> batch) : args_(args), batch_(batch) {
    require(batch.size() <= kMostBatchAxes, "vmap is nested too deeply");
    operands_.reserve(args.size());
    strides_.reserve(args.size() * batch.size());
    for (const int64_t size : batch) {
      worlds_ *= size;
    }
  }

  int64_t worlds() const { return worlds_; }

  // Takes the next operand, whose elements are `width` bytes. Returns its shape in one world.
  ffi::Span<const int64_t> declare(size_t rank, size_t width = 4) {
    const auto buffer = args_.get<ffi::AnyBuffer>(operands_.size());
    require(buffer.has_value(), "an operand is missing");
    const auto shape = buffer->dimensions();
    require(shape.size() == batch_.size() + rank && ffi::ByteWidth(buffer->element_type()) == width,
            "an operand has the wrong rank or type: was it made by its create()?");
    int64_t stride = width;
    for (size_t axis = batch_.size(); axis < shape.size(); ++axis) {
      require(shape[axis] < INT32_MAX / 2, "an operand has too many rows");
      stride *= shape[axis];
    }
    operands_.push_back({static_cast<const char*>(buffer->untyped_data()), shape[batch_.size()]});
    for (size_t axis = batch_.size(); axis-- > 0;) {
      require(shape[axis] == 1 || shape[axis] == batch_[axis], "operands disagree on the size of the batch");
      strides_.push_back(shape[axis] == 1 ? 0 : stride);
      stride *= shape[axis];
    }
    return shape.last(rank);
  }

  int64_t declare_positions() {
    const auto shape = declare(2);
    require(shape[1] == 3, "positions must have three coordinates");
    return shape[0];
  }

  void declare_columns(int columns, int64_t rows) {
    for (int i = 0; i < columns; ++i) {
      const int64_t size = declare(1)[0];
      require(size == 1 || size == rows, "a column's length differs from the number of positions");
    }
  }

  WallLayout declare_walls(int loose) {
    const auto leaves = declare(3), tags = declare(3), bounds = declare(3);
    if (leaves[0] == 0) {
      return {};
    }
    const char* problem = "the wall index is damaged: change walls only with update()";
    require(loose >= 0 && loose <= leaves[0] && leaves[0] < INT32_MAX / (2 * kLanes), problem);
    const WallLayout layout(static_cast<int>(leaves[0]), loose, static_cast<int>(leaves[1]));
    require((leaves[1] == BoxShape::kFields || leaves[1] == EdgeShape::kFields) && leaves[2] == kLanes, problem);
    require(tags[0] == leaves[0] && tags[1] == 2 && tags[2] == kLanes, problem);
    require(bounds[0] == layout.total_blocks && bounds[1] == 6 && bounds[2] == kLanes, problem);
    return layout;
  }

  // Reads one world's operands, in the order in which they were declared.
  class Reader {
   public:
    Reader(const Operands& operands, int64_t world) : operands_(operands) {
      const auto& batch = operands.batch_;
      for (size_t axis = 0; axis < batch.size(); ++axis) {
        const int64_t size = batch[batch.size() - 1 - axis];
        place_[axis] = world % size;
        world /= size;
      }
    }

    template <class Value>
    void read(const Value*& data) {
      const size_t axes = operands_.batch_.size();
      const char* bytes = operands_.operands_[next_].data;
      for (size_t axis = 0; axis < axes; ++axis) {
        bytes += place_[axis] * operands_.strides_[next_ * axes + axis];
      }
      data = reinterpret_cast<const Value*>(bytes);
      ++next_;
    }

    template <class Value>
    void read(Column<Value>& column) {
      column.size = operands_.operands_[next_].rows;
      read(column.data);
    }

    void read(Positions& positions) {
      positions.size = operands_.operands_[next_].rows;
      read(positions.xyz);
    }

    template <class... Views>
    void operator()(Views&... views) {
      (read(views), ...);
    }

   private:
    const Operands& operands_;
    int64_t place_[kMostBatchAxes];
    size_t next_ = 0;
  };

 private:
  struct Operand {
    const char* data;
    int64_t rows;
  };

  ffi::RemainingArgs args_;
  ffi::Span<const int64_t> batch_;
  std::vector<Operand> operands_;
  std::vector<int64_t> strides_;  // for each operand, bytes along each batch axis, last axis first
  int64_t worlds_ = 1;
};

}  // namespace vluxy
