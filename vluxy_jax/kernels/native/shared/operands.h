// Checks XLA's buffers and describes them as a call, so that no operand can make a kernel read out of bounds.
#pragma once

#include <algorithm>
#include <new>
#include <stdexcept>
#include <string>

#include "calls.h"
#include "xla/ffi/api/ffi.h"

namespace vluxy {

namespace ffi = xla::ffi;

using Shape = ffi::Span<const int64_t>;

inline void require(bool holds, const char* problem) {
  if (!holds) {
    throw std::invalid_argument(problem);
  }
}

template <class Work>
ffi::Error reporting_errors(const Work& work) {
  try {
    work();
    return ffi::Error::Success();
  } catch (const std::bad_alloc&) {
    return ffi::Error(ffi::ErrorCode::kResourceExhausted, "vluxy_jax: out of memory");
  } catch (const std::exception& error) {
    return ffi::Error::InvalidArgument(std::string("vluxy_jax: ") + error.what());
  }
}

// Takes a call's operands one by one into a batch.
class Operands {
 public:
  // The batch's axes are those that the first result has beyond `rank`.
  Operands(ffi::RemainingArgs args, ffi::RemainingRets rets, size_t rank, Batch& batch)
      : args_(args), rets_(rets), batch_(batch) {
    const Shape shape = result(0).dimensions();
    require(shape.size() >= rank && shape.size() - rank <= Batch::kMostAxes, "vmap is nested more than 8 deep");
    result_shape_ = shape.last(rank);
    batch.axes = static_cast<int>(shape.size() - rank);
    for (int axis = 0; axis < batch.axes; ++axis) {
      batch.sizes[axis] = shape[batch.axes - 1 - axis];
      batch.worlds *= batch.sizes[axis];
    }
  }

  // Takes the next operand, whose elements are `width` bytes. Returns its shape in one world.
  Shape take(size_t rank, size_t width = 4) {
    const Argument argument = next(rank, width);
    batch_.operands[taken_++] = argument.operand;
    return argument.shape;
  }

  // `shared` has a bit for each column that is one value for all rows.
  void take_search(SearchCall& call, int loose, uint32_t shared) {
    Table values = {next(2)};
    const auto take_columns = [&](int columns, int64_t rows) {
      Table table = {next(2)};
      for (int i = 0; i < columns; ++i, shared >>= 1) {
        batch_.operands[taken_++] = shared & 1 ? values.column(1) : table.column(rows);
      }
    };
    call.listeners = take_positions();
    take_columns(11, call.listeners);
    const int64_t sources = take_positions();
    take_columns(7, sources);
    call.layout = take_walls(loose);
    const Shape mask = take(2, 1);
    require(mask[0] == 0 || (mask[0] == call.listeners && mask[1] == sources), "the mask must be agents by sources");
    require(call.listeners == result_shape_[0] && call.listeners * sources * result_shape_[1] > 0, "nothing to search");
    call.results = {output<int32_t>(0), output<float>(1), output<float>(2), output<float>(3), result_shape_[1]};
  }

  void take_count(CountCall& call, int loose) {
    call.rows = result_shape_[0];
    require(take_positions() == call.rows && take_positions() == call.rows, "each segment needs two ends");
    for (int i = 0; i < 4; ++i) {
      const int64_t size = take(1)[0];
      require(size == 1 || size == call.rows, "a column's length differs from the number of segments");
    }
    call.layout = take_walls(loose);
    call.result = output<float>(0);
  }

 private:
  struct Argument {
    Batch::Operand operand;
    Shape shape;  // in one world
  };

  // Columns of one length, stacked.
  struct Table {
    Argument argument;
    int64_t used = 0;

    Batch::Operand column(int64_t rows) {
      require(used < argument.shape[0] && rows == argument.shape[1], "a column's length is not the number of rows");
      Batch::Operand column = argument.operand;
      column.bytes = 4 * rows;
      column.data += column.bytes * used++;
      column.rows = rows;
      return column;
    }
  };

  Argument next(size_t rank, size_t width = 4) {
    const auto buffer = args_.get<ffi::AnyBuffer>(read_++);
    require(buffer.has_value(), "an operand is missing");
    const Shape shape = buffer->dimensions();
    require(shape.size() == batch_.axes + rank && ffi::ByteWidth(buffer->element_type()) == width,
            "an operand has the wrong rank or type: was it made by its create()?");
    int64_t stride = width;
    for (const int64_t size : shape.last(rank)) {
      require(size < INT32_MAX / 2, "an operand has too many rows");
      stride *= size;
    }
    Batch::Operand operand = {static_cast<const char*>(buffer->untyped_data()), shape[batch_.axes], stride, {}};
    for (int axis = 0; axis < batch_.axes; ++axis) {
      const int64_t size = shape[batch_.axes - 1 - axis];
      require(size == 1 || size == batch_.sizes[axis], "operands disagree on the size of the batch");
      operand.stride[axis] = size == 1 ? 0 : stride;
      stride *= size;
    }
    return {operand, shape.last(rank)};
  }

  ffi::AnyBuffer result(size_t number) const {
    auto buffer = rets_.get<ffi::AnyBuffer>(number);
    require(buffer.has_value(), "a result is missing");
    return **buffer;
  }

  template <class Value>
  Value* output(size_t number) const {
    return static_cast<Value*>(result(number).untyped_data());
  }

  int64_t take_positions() {
    const Shape shape = take(2);
    require(shape[1] == 3, "positions must have three coordinates");
    return shape[0];
  }

  WallLayout take_walls(int loose) {
    const Shape leaves = take(3);
    const Shape tags = take(3);
    const Shape bounds = take(3);
    if (leaves[0] == 0) {
      return {};
    }
    const char* problem = "the wall index is damaged: change walls only with update()";
    require(loose >= 0 && loose <= std::min<int64_t>(leaves[0], WallLayout::kMostLoose) &&
                leaves[0] < INT32_MAX / (2 * kLanes),
            problem);
    const WallLayout layout(static_cast<int>(leaves[0]), loose, static_cast<int>(leaves[1]));
    require((leaves[1] == BoxShape::kFields || leaves[1] == EdgeShape::kFields) && leaves[2] == kLanes, problem);
    require(tags[0] == leaves[0] && tags[1] == 2 && tags[2] == kLanes, problem);
    require(bounds[0] == layout.total_blocks && bounds[1] == 6 && bounds[2] == kLanes, problem);
    return layout;
  }

  ffi::RemainingArgs args_;
  ffi::RemainingRets rets_;
  Batch& batch_;
  Shape result_shape_;
  size_t read_ = 0;   // of XLA's arguments
  size_t taken_ = 0;  // of the batch's operands
};

// What every handler takes after its context.
template <class Context>
auto binding() {
  return ffi::Ffi::Bind().Ctx<Context>().RemainingArgs().RemainingRets().template Attr<int32_t>("loose");
}

template <class Context>
auto search_binding() {
  return binding<Context>().template Attr<bool>("noises").template Attr<uint32_t>("shared");
}

}  // namespace vluxy
