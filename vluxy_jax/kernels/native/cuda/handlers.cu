// The CUDA library's entry points. Compiled as plain C++, they run the same threads one by one on the host, which
// is how a machine with no GPU tests them.
#include "operands.h"
#include "thread_search.h"

#if defined(__CUDACC__)
#include <cuda_runtime.h>
#endif

namespace vluxy {
namespace {

#if defined(__CUDACC__)
using Context = ffi::PlatformStream<cudaStream_t>;
using Stream = cudaStream_t;

constexpr int kThreadsPerBlock = 128;

template <class Threads>
__global__ void __launch_bounds__(kThreadsPerBlock) run_threads(const __grid_constant__ Threads threads) {
  const int64_t thread = int64_t{blockIdx.x} * kThreadsPerBlock + threadIdx.x;
  if (thread < threads.size()) {
    threads.run(thread);
  }
}

template <class Threads>
void launch(Stream stream, const Threads& threads) {
  const int64_t blocks = (threads.size() + kThreadsPerBlock - 1) / kThreadsPerBlock;
  require(blocks <= INT32_MAX, "too many agents for one launch");
  if (blocks > 0) {
    run_threads<<<static_cast<unsigned>(blocks), kThreadsPerBlock, 0, stream>>>(threads);
    const cudaError_t error = cudaGetLastError();
    require(error == cudaSuccess, cudaGetErrorString(error));
  }
}
#else
using Context = ffi::ThreadPool;
using Stream = ffi::ThreadPool;

template <class Threads>
void launch(Stream, const Threads& threads) {
  for (int64_t thread = 0; thread < threads.size(); ++thread) {
    threads.run(thread);
  }
}
#endif

ffi::Error search(Stream stream, ffi::RemainingArgs args, ffi::RemainingRets rets, int32_t loose, bool noises,
                  uint32_t shared) {
  return reporting_errors([&] {
    SearchCall call;
    Operands operands(args, rets, 2, call.batch);
    operands.take_search(call, loose, shared);
    const Shape order = operands.take(1);
    const Shape nodes = operands.take(2);
    const Shape lowest_row = operands.take(1);
    require(order[0] == call.listeners && nodes[0] >= 2 && nodes[0] == lowest_row[0] && nodes[1] == SourceHeap::kFields,
            "the tree of sources has the wrong shape");
    if (noises) {
      launch(stream, SearchThreads<NoiseLaw>{call});
    } else {
      launch(stream, SearchThreads<SoundLaw>{call});
    }
  });
}

ffi::Error count(Stream stream, ffi::RemainingArgs args, ffi::RemainingRets rets, int32_t loose) {
  return reporting_errors([&] {
    CountThreads threads;
    Operands(args, rets, 1, threads.call.batch).take_count(threads.call, loose);
    launch(stream, threads);
  });
}

}  // namespace
}  // namespace vluxy

#pragma GCC visibility push(default)

XLA_FFI_DEFINE_HANDLER_SYMBOL(vluxy_search, vluxy::search, vluxy::search_binding<vluxy::Context>());

XLA_FFI_DEFINE_HANDLER_SYMBOL(vluxy_count, vluxy::count, vluxy::binding<vluxy::Context>());

#pragma GCC visibility pop
