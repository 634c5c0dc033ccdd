// Checks XLA's buffers and describes them as a call, so that no operand can make a kernel read out of bounds.
#pragma once

#include <algorithm>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include "call/call.h"
#include "xla/ffi/api/ffi.h"

namespace vluxy {

namespace ffi = xla::ffi;

using Dimensions = ffi::Span<const int64_t>;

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

// Takes a call's results and operands one by one, in the order of calls.py.
class Operands {
 public:
  // The batch's axes are those that the first result has beyond `rank`.
  Operands(ffi::RemainingArgs args, ffi::RemainingRets rets, size_t rank, Call& call)
      : args_(args), rets_(rets), call_(call) {
    const Dimensions shape = result(0).dimensions();
    require(shape.size() >= rank && shape.size() - rank <= kMostAxes, "vmap is nested more than 8 deep");
    call.axes = static_cast<int>(shape.size() - rank);
    call.rows = shape[call.axes];
    for (int axis = 0; axis < call.axes; ++axis) {
      call.worlds *= shape[call.axes - 1 - axis];
      require(call.worlds <= INT32_MAX, "a batch has too many worlds");
      call.sizes[axis] = static_cast<uint32_t>(shape[call.axes - 1 - axis]);
    }
  }

  // Takes the next operand, whose elements are `width` bytes. Returns its shape in one world.
  Dimensions take(size_t rank, size_t width = 4) { return keep(next(rank, width)); }

  Dimensions take_result(size_t rank) { return keep(describe(result(results_read_++), rank, 4)); }

  // Takes a stack of the columns that are one value for all rows. `shared` has a bit for each column, set for those.
  void take_shared_values(uint32_t shared) {
    shared_values_ = {next(2)};
    shared_ = shared;
  }

  // Takes positions and the columns that go with them, and returns the number of rows.
  int64_t take_table(int columns) {
    const int64_t rows = take_positions();
    Stack stack = {next(2)};
    for (int i = 0; i < columns; ++i, shared_ >>= 1) {
      keep({shared_ & 1 ? shared_values_.column(1) : stack.column(rows), {}});
    }
    return rows;
  }

  // Takes all that `World` holds, after the shared values.
  void take_world(int64_t sources) {
    for (int i = 0; i < 4; ++i) {
      call_.k = take_result(2)[1];
    }
    call_.sources = sources;
    require(take_table(Listeners::kColumns) == call_.rows && call_.rows > 0 && call_.k > 0 && sources > 0,
            "nothing to search");
    take_mask();
  }

  void take_mask() {
    const Dimensions mask = take(2, 1);
    require(mask[0] == 0 || (mask[0] == call_.rows && mask[1] == call_.sources), "the mask must be agents by sources");
  }

  // Takes the counts, the segments and the walls.
  void take_count(uint32_t shapes) {
    take_result(1);
    require(take_positions() == call_.rows && take_positions() == call_.rows, "each segment needs two ends");
    for (int i = 0; i < Segments::kColumns; ++i) {
      take_column();
    }
    take_walls(shapes, false);
  }

  // `shapes` has a byte for each table of walls, which is one more than its shape's place in `Shapes`.
  void take_walls(uint32_t shapes, bool with_losses = true) {
    int losses = 0;
    for (; shapes != 0; shapes >>= 8) {
      auto [layout, has_losses] = take_index(static_cast<int>(shapes & 0xFF) - 1);
      call_.layouts[call_.indexes++] = layout;
      if (with_losses && has_losses) {
        std::copy_backward(call_.layouts + losses, call_.layouts + call_.indexes, call_.layouts + call_.indexes + 1);
        ++call_.indexes;
        layout.sum = kOfLosses;
        call_.layouts[losses++] = layout;
      }
    }
    if (losses > 0) {
      call_.layouts[losses].sum = kOfWeightsAfterLosses;
    }
  }

  // Takes a column that has a row for each of the results', or one for all.
  void take_column() {
    const int64_t size = take(1)[0];
    require(size == 1 || size == call_.rows, "a column's length is not the number of rows");
  }

  int64_t take_positions() {
    const Dimensions shape = take(2);
    require(shape[1] == 3, "positions must have three coordinates");
    return shape[0];
  }

 private:
  struct Argument {
    Call::Operand operand;
    Dimensions shape;  // in one world
  };

  // Columns of one length, stacked.
  struct Stack {
    Argument argument;
    int64_t used = 0;

    Call::Operand column(int64_t rows) {
      require(used < argument.shape[0] && rows == argument.shape[1], "a column's length is not the number of rows");
      Call::Operand column = argument.operand;
      column.bytes = 4 * rows;
      column.data += column.bytes * used++;
      column.rows = rows;
      return column;
    }
  };

  Dimensions keep(const Argument& argument) {
    require(call_.operand_count < kMostOperands, "a call has too many operands");
    call_.operands[call_.operand_count++] = argument.operand;
    return argument.shape;
  }

  Argument next(size_t rank, size_t width = 4) {
    const auto buffer = args_.get<ffi::AnyBuffer>(args_read_++);
    require(buffer.has_value(), "an operand is missing");
    return describe(*buffer, rank, width);
  }

  ffi::AnyBuffer result(size_t number) const {
    auto buffer = rets_.get<ffi::AnyBuffer>(number);
    require(buffer.has_value(), "a result is missing");
    return **buffer;
  }

  Argument describe(const ffi::AnyBuffer& buffer, size_t rank, size_t width) const {
    const Dimensions shape = buffer.dimensions();
    require(shape.size() == call_.axes + rank && ffi::ByteWidth(buffer.element_type()) == width,
            "an operand has the wrong rank or type: was it made by its create()?");
    int64_t stride = width;
    for (const int64_t size : shape.last(rank)) {
      require(size < INT32_MAX / 2, "an operand has too many rows");
      stride *= size;
    }
    const int64_t rows = shape[call_.axes];
    Call::Operand operand = {rows > 0 ? static_cast<char*>(buffer.untyped_data()) : nullptr, rows, stride, {}};
    for (int axis = 0; axis < call_.axes; ++axis) {
      const int64_t size = shape[call_.axes - 1 - axis];
      require(size == 1 || size == call_.sizes[axis], "operands disagree on the size of the batch");
      operand.stride[axis] = size == 1 ? 0 : stride;
      stride *= size;
    }
    return {operand, shape.last(rank)};
  }

  // Also returns whether losses follow its weights.
  std::pair<WallLayout, bool> take_index(int shape) {
    const int first_operand = call_.operand_count;
    const Dimensions leaves = take(3);
    const Dimensions weights = take(3);
    const Dimensions tags = take(3);
    const Dimensions bounds = take(3);
    const char* problem = "the wall index is damaged: change walls only with update()";
    require(shape >= 0 && shape < Shapes::kSize && leaves[0] > 0 && leaves[0] < INT32_MAX / (2 * kWidth), problem);
    WallLayout layout(shape, static_cast<int>(leaves[0]));
    layout.first_operand = first_operand;
    require(leaves[1] == layout.fields && leaves[2] == kWidth, problem);
    const bool has_losses = weights[0] == 2 * leaves[0];
    require(tags[0] == leaves[0] && (has_losses || weights[0] == leaves[0]), problem);
    for (const Dimensions& pairs : {weights, tags}) {
      require(pairs[1] == 2 && pairs[2] == kWidth, problem);
    }
    require(bounds[0] == layout.total_blocks && bounds[1] == 6 && bounds[2] == kWidth, problem);
    for (int i = 0; i < layout.shared_arrays; ++i) {
      require(take(1)[0] > 0, problem);
    }
    return {layout, has_losses};
  }

  ffi::RemainingArgs args_;
  ffi::RemainingRets rets_;
  Call& call_;
  Stack shared_values_;
  uint32_t shared_ = 0;
  size_t args_read_ = 0;
  size_t results_read_ = 0;
};

template <class Context>
auto binding() {
  return ffi::Ffi::Bind().Ctx<Context>().RemainingArgs().RemainingRets();
}

template <class Context>
auto count_binding() {
  return binding<Context>().template Attr<uint32_t>("shapes");
}

template <class Context>
auto search_binding() {
  return count_binding<Context>()
      .template Attr<int32_t>("law")
      .template Attr<uint32_t>("shared")
      .template Attr<int32_t>("sources");
}

}  // namespace vluxy
