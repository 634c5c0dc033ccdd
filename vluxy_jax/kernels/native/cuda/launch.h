// Shares a call's worlds out among warps.
#pragma once

#include <algorithm>
#include <numeric>

#include "call/operands.h"

namespace vluxy {

// A kernel steps along this many of the batch's axes. The host steps along any others, with a launch each.
constexpr int kKernelAxes = 2;

// The part of a call that one launch does.
struct Slice {
  CallOf<kKernelAxes> call;
  uint32_t warps_per_world;

  VLUXY_FN Reader<kKernelAxes> reader(uint32_t warp) const { return {call, warp / warps_per_world}; }
  VLUXY_FN uint32_t number_in_world(uint32_t warp) const { return warp % warps_per_world; }
};

struct NoMemory {};

// How many of a world's rows a warp should take: as many as it has lanes, unless that would leave the card idle.
// A check that has few rows reaches the code for crowds by naming a number in `wanted`.
inline int rows_per_warp(const Call& call, int wanted) {
  if (wanted > 0) {
    return std::min(wanted, kLanes);
  }
  const int64_t enough = warp::enough_warps();
  int rows = kLanes;
  while (rows > 1 && call.worlds * divide_up(call.rows, rows) < enough) {
    rows /= 2;
  }
  return rows;
}

// Runs a kernel, which has a `slice` to be filled in, over every world of a call.
template <class Kernel>
void launch(warp::Stream stream, const Call& call, int64_t warps_per_world, Kernel kernel) {
  static_assert(sizeof(Kernel) <= 4096, "a card takes so many bytes of arguments");
  if (call.worlds == 0 || warps_per_world == 0) {
    return;
  }
  int axes[kMostAxes];
  std::iota(axes, axes + kMostAxes, 0);
  std::stable_sort(axes, axes + kMostAxes, [&](int a, int b) { return call.sizes[a] > call.sizes[b]; });

  auto& part = kernel.slice.call;
  part = {call, std::min(call.axes, kKernelAxes)};
  for (int axis = 0; axis < part.axes; ++axis) {
    part.worlds *= part.sizes[axis] = call.sizes[axes[axis]];
  }
  require(part.worlds * warps_per_world <= INT32_MAX, "too many rows for one launch");
  kernel.slice.warps_per_world = static_cast<uint32_t>(warps_per_world);

  for (int64_t slice = 0; slice < call.worlds / part.worlds; ++slice) {
    for (int i = 0; i < call.operand_count; ++i) {
      const Call::Operand& whole = call.operands[i];
      part.operands[i] = {whole.data, whole.rows, whole.bytes, {whole.stride[axes[0]], whole.stride[axes[1]]}};
      for (int64_t axis = kKernelAxes, left = slice; axis < call.axes; left /= call.sizes[axes[axis++]]) {
        part.operands[i].data += left % call.sizes[axes[axis]] * whole.stride[axes[axis]];
      }
    }
    warp::launch(stream, static_cast<uint32_t>(part.worlds * warps_per_world), kernel);
  }
}

}  // namespace vluxy
