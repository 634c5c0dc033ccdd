// All that the kernels use of CUDA. emulator.h has the same functions for a machine with no card.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>

#include "xla/ffi/api/ffi.h"

namespace vluxy::warp {

constexpr int kThreads = 32;
constexpr uint32_t kEveryThread = 0xFFFFFFFF;

using Context = xla::ffi::PlatformStream<cudaStream_t>;
using Stream = cudaStream_t;

VLUXY_FN int lane() {
  __builtin_assume(threadIdx.x < kThreads);
  return static_cast<int>(threadIdx.x);
}

VLUXY_FN int count_bits(uint32_t bits) { return __popc(bits); }
VLUXY_FN int first_bit(uint32_t bits) { return __ffs(bits) - 1; }
VLUXY_FN int last_bit(uint32_t bits) { return 31 - __clz(bits); }

VLUXY_FN uint32_t ballot(bool own) { return __ballot_sync(kEveryThread, own); }
VLUXY_FN int32_t shuffle(int32_t own, int from) { return __shfl_sync(kEveryThread, own, from); }

// Lets each thread see what the others have written.
VLUXY_FN void sync() { __syncwarp(); }

VLUXY_FN int32_t highest(int32_t own) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(kEveryThread, own);
#else
  for (int apart = kThreads / 2; apart > 0; apart /= 2) {
    own = ::max(own, __shfl_xor_sync(kEveryThread, own, apart));
  }
  return own;
#endif
}

VLUXY_FN int32_t lowest(int32_t own) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kEveryThread, own);
#else
  return ~highest(~own);
#endif
}

inline void check(cudaError_t error) {
  if (error != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(error));
  }
}

// About how many warps it takes to keep the card busy.
inline int64_t enough_warps() {
  constexpr int kWarpsPerProcessor = 16;
  int device, processors;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device));
  return int64_t{processors} * kWarpsPerProcessor;
}

// A block is one warp, so a slow warp keeps no other's registers and shared memory from being used again.
template <class Kernel>
__global__ void __launch_bounds__(kThreads, kResidentWarps<Kernel>) run(const __grid_constant__ Kernel kernel) {
  __shared__ typename Kernel::Memory memory;
  kernel.run(blockIdx.x, memory);
}

// Has warp number i, of `warps`, call `kernel.run(i, its shared memory)`. It does not wait for them.
template <class Kernel>
void launch(Stream stream, uint32_t warps, const Kernel& kernel) {
  run<<<warps, kThreads, 0, stream>>>(kernel);
  check(cudaGetLastError());
}

}  // namespace vluxy::warp
