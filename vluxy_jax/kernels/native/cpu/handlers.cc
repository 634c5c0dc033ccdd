// The library's entry points: two XLA FFI handlers, and a test of the processor.
#include <string_view>

#include "operands.h"
#include "world_search.h"

namespace vluxy {
namespace {

constexpr int64_t kListenersPerRun = 1024;
constexpr int64_t kSegmentsPerRun = 1024;
constexpr int64_t kMostPrefetched = 8192;
constexpr int64_t kCacheLine = 64;

Team team_of(ffi::ThreadPool& pool, int32_t most_threads) {
  const int64_t size = most_threads > 0 ? std::min<int64_t>(most_threads, pool.num_threads()) : pool.num_threads();
  return Team(size, [&pool](std::function<void()> task) { pool.Schedule(std::move(task)); });
}

// A small world is over before the processor has learnt to fetch the next.
// Unless this is inlined, GCC finds that it has no effect and drops it.
VLUXY_HOT void prefetch(const Batch& batch, int64_t world) {
  for (const Batch::Operand& operand : batch.operands) {
    if (batch.axes == 1 && operand.bytes <= kMostPrefetched && operand.stride[0] != 0) {
      for (int64_t at = 0; at < operand.bytes; at += kCacheLine) {
        __builtin_prefetch(operand.data + world * operand.stride[0] + at, 0, 2);
      }
    }
  }
}

ffi::Error search(ffi::ThreadPool pool, ffi::RemainingArgs args, ffi::RemainingRets rets, int32_t loose, bool noises,
                  uint32_t shared, int32_t threads) {
  return reporting_errors([&] {
    SearchCall call;
    Operands(args, rets, 2, call.batch).take_search(call, loose, shared);
    const auto search_worlds = [&](int64_t begin, int64_t end, const Team& team) {
      const Borrowed<Workshop> shop;
      const Borrowed<Workbench> bench;
      for (int64_t number = begin; number < end; ++number) {
        if (number + 1 < end) {
          prefetch(call.batch, number + 1);
        }
        (noises ? search_world<NoiseLaw> : search_world<SoundLaw>)(call.world(number), *shop, *bench, team);
      }
    };
    const FlushDenormals flush;
    const Team team = team_of(pool, threads);
    if (call.batch.worlds < 4 * team.size() && call.listeners >= kListenersPerRun) {
      search_worlds(0, call.batch.worlds, team);
    } else {
      team.for_runs(call.batch.worlds, std::max<int64_t>(kListenersPerRun / call.listeners, 1),
                    [&](int64_t begin, int64_t end) { search_worlds(begin, end, Team()); });
    }
  });
}

ffi::Error count(ffi::ThreadPool pool, ffi::RemainingArgs args, ffi::RemainingRets rets, int32_t loose,
                 int32_t threads) {
  return reporting_errors([&] {
    CountCall call;
    Operands(args, rets, 1, call.batch).take_count(call, loose);
    const FlushDenormals flush;
    team_of(pool, threads).for_runs(call.batch.worlds * call.rows, kSegmentsPerRun, [&](int64_t begin, int64_t end) {
      const Borrowed<Tracer> tracer;
      for (int64_t world = begin / call.rows; world * call.rows < end; ++world) {
        Segments segments;
        WallIndex index;
        call.world(world, segments, index);
        tracer->use(index);
        const int64_t first = world * call.rows;
        for (int64_t at = std::max(begin, first); at < std::min(end, first + call.rows); ++at) {
          call.result[at] = segments.count(at - first, *tracer);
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
                              vluxy::binding<xla::ffi::ThreadPool>().Attr<int32_t>("threads"));

// Whether this processor can run the build of that name. Ask the portable library, which runs anywhere.
extern "C" int vluxy_can_run(const char* name) {
  const std::string_view build = name;
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (build != "portable") {
    return avx2 && (build == "avx2" || avx512);
  }
#endif
  return build == "portable";
}

#pragma GCC visibility pop
