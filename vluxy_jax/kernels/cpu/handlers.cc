// The library's entry points: two XLA FFI handlers, and a test of the processor.
#include <string_view>

#include "operands.h"
#include "world_search.h"

namespace vluxy {
namespace {

constexpr int64_t kListenersPerRun = 1024;
constexpr int64_t kSegmentsPerRun = 1024;

Team team_of(ffi::ThreadPool& pool, int32_t most_threads) {
  const int64_t size = most_threads > 0 ? std::min<int64_t>(most_threads, pool.num_threads()) : pool.num_threads();
  return Team(size, [&pool](std::function<void()> task) { pool.Schedule(std::move(task)); });
}

template <class Work>
ffi::Error reporting_errors(const Work& work) {
  try {
    const FlushDenormals flush;
    work();
    return ffi::Error::Success();
  } catch (const std::invalid_argument& error) {
    return ffi::Error::InvalidArgument(std::string("vluxy_jax: ") + error.what());
  } catch (const std::bad_alloc&) {
    return ffi::Error(ffi::ErrorCode::kResourceExhausted, "vluxy_jax: out of memory");
  }
}

using FloatResult = ffi::ResultBuffer<ffi::F32>;

ffi::Error search(ffi::ThreadPool pool, ffi::RemainingArgs args, ffi::ResultBuffer<ffi::S32> row, FloatResult loudness,
                  FloatResult distance, FloatResult walls, bool noises, int32_t loose, int32_t threads) {
  return reporting_errors([&] {
    const auto shape = row->dimensions();
    const int64_t k = shape.back();
    Operands operands(args, shape.first(shape.size() - 2));
    const int64_t listeners = operands.declare_positions();
    operands.declare_columns(11, listeners);
    const int64_t sources = operands.declare_positions();
    operands.declare_columns(7, sources);
    const WallLayout layout = operands.declare_walls(loose);
    const auto mask = operands.declare(2, 1);
    require(mask[0] == 0 || (mask[0] == listeners && mask[1] == sources), "the mask must be agents by sources");
    require(listeners > 0 && sources > 0 && k > 0 && listeners == shape[shape.size() - 2], "nothing to search");

    const auto search_worlds = [&](int64_t begin, int64_t end, const Team& team) {
      const Borrowed<Workshop> shop;
      const Borrowed<Workbench> bench;
      for (int64_t number = begin; number < end; ++number) {
        World world;
        Listeners& l = world.listeners;
        Sources& s = world.sources;
        Operands::Reader read(operands, number);
        read(l.position, l.channels, l.body, l.ignore, l.focus, l.first, l.stop);
        read(l.threshold, l.range, l.occlusion, l.limit, l.margin);
        read(s.position, s.channels, s.owner, s.part, s.gain, s.near, s.far, s.mode);
        read(world.walls.leaves, world.walls.tags, world.walls.bounds, world.mask);
        world.walls.layout = &layout;
        world.mask = mask[0] == 0 ? nullptr : world.mask;
        const int64_t at = number * listeners * k;
        world.results = {row->typed_data() + at, loudness->typed_data() + at, distance->typed_data() + at,
                         walls->typed_data() + at, k};
        (noises ? search_world<NoiseLaw> : search_world<SoundLaw>)(world, *shop, *bench, team);
      }
    };
    const Team team = team_of(pool, threads);
    if (operands.worlds() < 4 * team.size() && listeners >= kListenersPerRun) {
      search_worlds(0, operands.worlds(), team);
    } else {
      team.for_runs(operands.worlds(), std::max<int64_t>(kListenersPerRun / listeners, 1),
                    [&](int64_t begin, int64_t end) { search_worlds(begin, end, Team()); });
    }
  });
}

float count_segment(const Segments& segments, int64_t i, Tracer& tracer) {
  const float* from = segments.start.xyz + 3 * i;
  const float* to = segments.end.xyz + 3 * i;
  const float x = from[0] - to[0], y = from[1] - to[1], z = from[2] - to[2];
  const float length = std::sqrt(x * x + y * y + z * z);
  const Ray ray = {
      {from[0], from[1], from[2]}, length, length - segments.margin[i], segments.limit[i], segments.body[i]};
  const bool is_live = ray.limit > 0 && ray.counted > 0 && length < kInfinity;
  return is_live ? tracer.count(ray, {{to[0], to[1], to[2]}, segments.part[i]}) : 0;
}

ffi::Error count(ffi::ThreadPool pool, ffi::RemainingArgs args, FloatResult result, int32_t loose, int32_t threads) {
  return reporting_errors([&] {
    const auto shape = result->dimensions();
    const int64_t rows = shape.back();
    Operands operands(args, shape.first(shape.size() - 1));
    require(operands.declare_positions() == rows && operands.declare_positions() == rows, "segments need two ends");
    operands.declare_columns(4, rows);
    const WallLayout layout = operands.declare_walls(loose);

    team_of(pool, threads).for_runs(operands.worlds() * rows, kSegmentsPerRun, [&](int64_t begin, int64_t end) {
      const Borrowed<Tracer> tracer;
      for (int64_t world = begin / rows; world * rows < end; ++world) {
        Segments segments;
        WallIndex index = {&layout};
        Operands::Reader read(operands, world);
        read(segments.start, segments.end, segments.margin, segments.limit, segments.body, segments.part);
        read(index.leaves, index.tags, index.bounds);
        tracer->use(index);
        for (int64_t at = std::max(begin, world * rows); at < std::min(end, (world + 1) * rows); ++at) {
          result->typed_data()[at] = count_segment(segments, at - world * rows, *tracer);
        }
      }
    });
  });
}

}  // namespace
}  // namespace vluxy

#pragma GCC visibility push(default)

XLA_FFI_DEFINE_HANDLER_SYMBOL(vluxy_search, vluxy::search,
                              xla::ffi::Ffi::Bind()
                                  .Ctx<xla::ffi::ThreadPool>()
                                  .RemainingArgs()
                                  .Ret<xla::ffi::Buffer<xla::ffi::S32>>()
                                  .Ret<xla::ffi::Buffer<xla::ffi::F32>>()
                                  .Ret<xla::ffi::Buffer<xla::ffi::F32>>()
                                  .Ret<xla::ffi::Buffer<xla::ffi::F32>>()
                                  .Attr<bool>("noises")
                                  .Attr<int32_t>("loose")
                                  .Attr<int32_t>("threads"));

XLA_FFI_DEFINE_HANDLER_SYMBOL(vluxy_count, vluxy::count,
                              xla::ffi::Ffi::Bind()
                                  .Ctx<xla::ffi::ThreadPool>()
                                  .RemainingArgs()
                                  .Ret<xla::ffi::Buffer<xla::ffi::F32>>()
                                  .Attr<int32_t>("loose")
                                  .Attr<int32_t>("threads"));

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
