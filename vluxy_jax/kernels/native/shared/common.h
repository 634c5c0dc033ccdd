// What the CPU and CUDA kernels both stand on. Each has a lanes.h of its own, which defines Floats, Ints and Mask:
// sixteen lanes on a CPU, and one in a GPU thread.
#pragma once

#include <cstdint>
#include <limits>

#if defined(__CUDACC__)
#define VLUXY_FN __host__ __device__ inline
#else
#define VLUXY_FN inline
#endif

namespace vluxy {

// The walls in a leaf, the children of a node, and the lanes of a CPU.
constexpr int kLanes = 16;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

VLUXY_FN int64_t blocks_for(int64_t count) { return (count + kLanes - 1) / kLanes; }

}  // namespace vluxy
