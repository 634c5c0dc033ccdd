// The CUDA library's entry points. They only launch kernels: XLA owns all the memory and does the sorting, and nothing
// waits for the card, so XLA can record a tick as a graph.
#define VLUXY_WARP

#include "cuda/count_kernel.h"
#include "cuda/keys_kernel.h"
#include "cuda/round_kernel.h"
#include "cuda/search_kernel.h"
#include "cuda/spread_kernel.h"
#include "cuda/tree_kernel.h"

namespace vluxy {
namespace {

void require_order(Dimensions order, int64_t rows) {
  require(order[0] == 0 || order[0] == rows, "an order must have every row, or none");
}

void require_tree(Dimensions leaves, Dimensions nodes, const TreeLayout& layout) {
  require(leaves[0] == layout.blocks[0] && 4 * leaves[1] == sizeof(SourceBlock) && nodes[0] == layout.node_blocks &&
              4 * nodes[1] == sizeof(NodeBlock),
          "the tree of sources has the wrong shape");
}

ffi::Error keys(warp::Stream stream, ffi::RemainingArgs args, ffi::RemainingRets rets) {
  return reporting_errors([&] {
    Call call;
    Operands operands(args, rets, 1, call);
    operands.take_result(1);
    require(operands.take_positions() == call.rows, "each row needs a position");
    operands.take_column();
    launch(stream, call, divide_up(call.rows, KeysKernel::kRowsPerWarp), KeysKernel{});
  });
}

ffi::Error tree(warp::Stream stream, ffi::RemainingArgs args, ffi::RemainingRets rets, int32_t law_number,
                uint32_t shared) {
  return reporting_errors([&] {
    Call call;
    Operands operands(args, rets, 2, call);
    const Dimensions leaves = operands.take_result(2), nodes = operands.take_result(2);
    operands.take_shared_values(shared);
    const int64_t sources = operands.take_table(Sources::kColumns);
    require_order(operands.take(1), sources);
    const TreeLayout layout(sources);
    require_tree(leaves, nodes, layout);
    with_law(law_number, [&](auto law) {
      for (int level = 0; level < std::max(layout.top, 1); ++level) {
        launch(stream, call, layout.blocks[level], TreeKernel<decltype(law)>{layout, level});
      }
    });
  });
}

ffi::Error search(warp::Stream stream, ffi::RemainingArgs args, ffi::RemainingRets rets, uint32_t shapes,
                  int32_t law_number, uint32_t shared, int32_t sources, int32_t warp_rows) {
  return reporting_errors([&] {
    Call call;
    Operands operands(args, rets, 2, call);
    operands.take_shared_values(shared);
    operands.take_world(sources);
    require_order(operands.take(1), call.rows);
    const Dimensions leaves = operands.take(2), nodes = operands.take(2);
    operands.take_walls(shapes);
    const TreeLayout layout(sources);
    require_tree(leaves, nodes, layout);
    const int tile_size = rows_per_warp(call, warp_rows);
    const int64_t tiles = divide_up(call.rows, tile_size);
    const auto is_plain = [](const WallLayout& walls) { return walls.shape < kPlainShapes; };
    with_law(law_number, [&](auto law) {
      if (std::all_of(call.layouts, call.layouts + call.indexes, is_plain)) {
        launch(stream, call, tiles, SearchKernel<decltype(law), true>{layout, tile_size});
      } else {
        launch(stream, call, tiles, SearchKernel<decltype(law), false>{layout, tile_size});
      }
    });
  });
}

ffi::Error count(warp::Stream stream, ffi::RemainingArgs args, ffi::RemainingRets rets, uint32_t shapes,
                 int32_t warp_rows) {
  return reporting_errors([&] {
    Call call;
    Operands(args, rets, 1, call).take_count(shapes);
    const int run_size = rows_per_warp(call, warp_rows);
    launch(stream, call, divide_up(call.rows, run_size), CountKernel{run_size});
  });
}

// Its last result is room for the paths of some of the sources, which it takes a batch at a time.
ffi::Error go_round(warp::Stream stream, ffi::RemainingArgs args, ffi::RemainingRets rets, int32_t law_number,
                    uint32_t shared, int32_t sources, int32_t columns, int32_t first_door, bool needs_slack,
                    bool has_losses) {
  return reporting_errors([&] {
    Call call;
    corners::Form form = {columns, 0, first_door, 0, needs_slack, has_losses};
    Operands operands(args, rets, 2, call);
    const int64_t corner_count = corners::take_question(operands, call, shared, sources, form);
    require(4 * operands.take(1)[0] == sizeof(corners::Keenest), "an operand is missing");
    const Dimensions room = operands.take_result(2);
    require(room[0] > 0 && 4 * room[1] == int64_t{sizeof(corners::Path)} * corner_count * form.ways,
            "the paths have the wrong shape");
    with_law(law_number, [&](auto law) {
      for (int32_t first = 0; first < sources; first += room[0]) {
        const corners::Range batch = {first, static_cast<int32_t>(std::min<int64_t>(first + room[0], sources))};
        launch(stream, call, (batch.stop - first) * form.ways, corners::SpreadKernel<decltype(law)>{form, batch});
        launch(stream, call, call.rows, corners::RoundKernel<decltype(law)>{form, batch});
      }
    });
  });
}

}  // namespace
}  // namespace vluxy

#pragma GCC visibility push(default)

#define VLUXY_HANDLER(name, binding) \
  XLA_FFI_DEFINE_HANDLER_SYMBOL(vluxy_##name, vluxy::name, binding, {xla::ffi::Traits::kCmdBufferCompatible})

VLUXY_HANDLER(keys, vluxy::binding<vluxy::warp::Context>());
VLUXY_HANDLER(tree, vluxy::binding<vluxy::warp::Context>().Attr<int32_t>("law").Attr<uint32_t>("shared"));
VLUXY_HANDLER(search, vluxy::search_binding<vluxy::warp::Context>().Attr<int32_t>("warp_rows"));
VLUXY_HANDLER(count, vluxy::count_binding<vluxy::warp::Context>().Attr<int32_t>("warp_rows"));
VLUXY_HANDLER(go_round, vluxy::corners::corner_binding<vluxy::warp::Context>());

#pragma GCC visibility pop
