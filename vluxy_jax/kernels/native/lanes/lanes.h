// Floats, Ints and Mask hold a value for each lane, so that the search is written once for every device. A CPU has
// sixteen lanes in its vector registers. On a GPU the lanes are the 32 threads of a warp, which all run the same
// steps: any plain number in the search has the same value in each of them.
//
// On every device, `min(a, b)` and `max(a, b)` give b if only a is a quiet NaN, and `max(-0.0f, 0.0f)` is 0.0f. They
// differ on a NaN in b, and on the sign of other ties of zeros, so no answer may depend on those.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

// A call passes lanes through memory, so all is inlined. A draft, which compiles sooner, forces only VLUXY_HOT.
#if defined(__CUDACC__)
#define VLUXY_HOT __device__ __forceinline__
#else
#define VLUXY_HOT inline __attribute__((always_inline))
#endif
#if !defined(__CUDACC__) && (defined(VLUXY_DRAFT) || defined(VLUXY_WARP) || defined(__NO_INLINE__))
#define VLUXY_FN inline
#else
#define VLUXY_FN VLUXY_HOT
#endif

// For what is long and seldom run. It is compiled once, and keeps out of the way of the loops that call it.
#if defined(__CUDACC__)
#define VLUXY_APART inline __device__ __noinline__
#else
#define VLUXY_APART inline __attribute__((noinline))
#endif

#if defined(VLUXY_WARP)
#include "lanes/warp.h"
#else
#include "lanes/cpu.h"
#endif

namespace vluxy {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr int32_t kSignBit = std::numeric_limits<int32_t>::min();

constexpr int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }
constexpr int64_t blocks_for(int64_t count) { return divide_up(count, kLanes); }

VLUXY_FN Mask operator>(Floats a, Floats b) { return b < a; }
VLUXY_FN Mask operator>=(Floats a, Floats b) { return b <= a; }
// `a`, negated where `sign` is negative.
VLUXY_FN Floats flip(Floats a, Floats sign) { return from_bits(bits_of(a) ^ (bits_of(sign) & kSignBit)); }
VLUXY_FN Mask is_finite(Floats a) { return abs(a) < kInfinity; }

VLUXY_FN float float_of(int32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

VLUXY_FN int32_t int_of(float value) {
  int32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// Calls `visit` with the number of each chosen lane.
template <class Visit>
VLUXY_FN void for_each_lane(Mask lanes, Visit visit) {
  for (uint32_t left = lanes.bits(); left != 0; left &= left - 1) {
    visit(first_bit(left));
  }
}

VLUXY_FN int count_of(Mask lanes) { return count_bits(lanes.bits()); }
VLUXY_FN int first_of(Mask lanes) { return first_bit(lanes.bits()); }
VLUXY_FN int last_of(Mask lanes) { return last_bit(lanes.bits()); }

// The bits that are set in any of the chosen lanes. Most lanes agree, so it takes few turns.
VLUXY_FN int32_t bits_in_any(Ints values, Mask lanes) {
  int32_t found = 0;
  while (any(lanes = lanes & !((values & ~found) == 0))) {
    found |= lane_of(values, first_of(lanes));
  }
  return found;
}

}  // namespace vluxy
