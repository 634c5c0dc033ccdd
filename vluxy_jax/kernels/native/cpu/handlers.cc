// The library's entry points for straight lines: two XLA FFI handlers.
#include "call/operands.h"
#include "cpu/world_search.h"

namespace vluxy {
namespace {

constexpr int64_t kListenersPerRun = 1024;
constexpr int64_t kSegmentsPerRun = 1024;
constexpr int64_t kMostPrefetched = 8192;
constexpr int64_t kCacheLine = 64;

// A small world is over before the processor has learnt to fetch the next.
// Unless this is inlined, GCC finds that it has no effect and drops it.
VLUXY_HOT void prefetch(const Call& call, int64_t world) {
  for (int i = 0; i < call.operand_count; ++i) {
    const Call::Operand& operand = call.operands[i];
    if (call.axes == 1 && operand.bytes <= kMostPrefetched && operand.stride[0] != 0) {
      for (int64_t at = 0; at < operand.bytes; at += kCacheLine) {
        __builtin_prefetch(operand.data + world * operand.stride[0] + at, 0, 2);
      }
    }
  }
}

ffi::Error search(ffi::ThreadPool pool, ffi::RemainingArgs args, ffi::RemainingRets rets, uint32_t shapes,
                  int32_t law_number, uint32_t shared, int32_t source_count, int32_t threads) {
  return reporting_errors([&] {
    Call call;
    Operands operands(args, rets, 2, call);
    operands.take_shared_values(shared);
    operands.take_world(source_count);
    require(operands.take_table(Sources::kColumns) == source_count, "the number of sources is wrong");
    operands.take_walls(shapes);
    const auto search_one = with_law(law_number, [](auto law) { return &search_world<decltype(law)>; });
    const auto search_worlds = [&](int64_t begin, int64_t end, const Team& team) {
      const Borrowed<SortedWorld> sorted;
      const Borrowed<Searches> searches;
      for (int64_t number = begin; number < end; ++number) {
        if (number + 1 < end) {
          prefetch(call, number + 1);
        }
        World world;
        Sources sources;
        Reader reader(call, number);
        reader(world, sources);
        for (int i = 0; i < std::max(call.indexes, 1); ++i) {  // With no walls, the first index is empty.
          sorted->walls[i] = reader.walls(i);
        }
        search_one(world, sources, *sorted, *searches, team);
      }
    };
    const Denormals denormals(Denormals::kFlushed);
    const Team team = team_of(pool, threads);
    if (call.worlds < 4 * team.size() && call.rows >= kListenersPerRun) {
      search_worlds(0, call.worlds, team);
    } else {
      team.for_runs(call.worlds, std::max<int64_t>(kListenersPerRun / call.rows, 1),
                    [&](int64_t begin, int64_t end) { search_worlds(begin, end, Team()); });
    }
  });
}

ffi::Error count(ffi::ThreadPool pool, ffi::RemainingArgs args, ffi::RemainingRets rets, uint32_t shapes,
                 int32_t threads) {
  return reporting_errors([&] {
    Call call;
    Operands(args, rets, 1, call).take_count(shapes);
    const Denormals denormals(Denormals::kFlushed);
    team_of(pool, threads).for_runs(call.worlds * call.rows, kSegmentsPerRun, [&](int64_t begin, int64_t end) {
      const Borrowed<Tracer> tracer;
      for (int64_t world = begin / call.rows; world * call.rows < end; ++world) {
        float* counts;
        Segments segments;
        Reader reader(call, world);
        reader(counts, segments);
        WallIndex walls[kMostTables];
        for (int i = 0; i < call.indexes; ++i) {
          walls[i] = reader.walls(i);
        }
        const int64_t first = world * call.rows;
        for (int64_t row = std::max(begin, first) - first; row < std::min(end - first, call.rows); ++row) {
          Weight total;
          for (int i = 0; i < call.indexes; ++i) {
            if (const Ray ray = segments.ray(row, call.layouts[i].margin); ray.can_meet_walls()) {
              total += tracer->count(walls[i], ray, segments.target(row));
            }
          }
          counts[row] = total.up_to(segments.limit[row]);
        }
      }
    });
  });
}

}  // namespace
}  // namespace vluxy

#pragma GCC visibility push(default)

XLA_FFI_DEFINE_HANDLER_SYMBOL(vluxy_search, vluxy::search,
                              vluxy::search_binding<xla::ffi::ThreadPool>().Attr<int32_t>("threads"));

XLA_FFI_DEFINE_HANDLER_SYMBOL(vluxy_count, vluxy::count,
                              vluxy::count_binding<xla::ffi::ThreadPool>().Attr<int32_t>("threads"));

#pragma GCC visibility pop
