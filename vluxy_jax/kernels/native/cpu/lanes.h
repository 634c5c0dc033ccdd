// Floats, Ints and Mask: sixteen lanes on every instruction set, so that the search is written once.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "common.h"

#if defined(__AVX512F__)
#include "simd_avx512.h"
#else
#include "simd_parts.h"
#endif

// For the few functions whose call would cost as much as their work.
#define VLUXY_HOT inline __attribute__((always_inline))

namespace vluxy {

constexpr int32_t kSignBit = std::numeric_limits<int32_t>::min();

template <class Value>
using LanesOf = std::conditional_t<std::is_same_v<Value, float>, Floats, Ints>;

// Sixteen values in memory, to be read together or one at a time.
template <class Value>
struct alignas(64) Row {
  Value lane[kLanes];

  Row() = default;
  Row(LanesOf<Value> values) { values.store(lane); }
  LanesOf<Value> all() const { return LanesOf<Value>::load(lane); }
  Value& operator[](int i) { return lane[i]; }
  Value operator[](int i) const { return lane[i]; }
};

inline Mask operator>(Floats a, Floats b) { return b < a; }
inline Mask operator>=(Floats a, Floats b) { return b <= a; }
inline Floats abs(Floats a) { return from_bits(bits_of(a) & ~kSignBit); }
// `a`, negated where `sign` is negative.
inline Floats flip(Floats a, Floats sign) { return from_bits(bits_of(a) ^ (bits_of(sign) & kSignBit)); }
inline Mask is_finite(Floats a) { return abs(a) < kInfinity; }

inline Ints lane_numbers() {
  static constexpr int32_t kNumbers[kLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return Ints::load(kNumbers);
}

inline Mask first_lanes(int64_t count) { return Mask::from_bits(count >= kLanes ? 0xFFFF : (1u << count) - 1); }
inline int count_of(Mask lanes) { return __builtin_popcount(lanes.bits()); }
inline int last_of(Mask lanes) { return 31 - __builtin_clz(lanes.bits()); }

// Calls `visit` with the number of each chosen lane.
template <class Visit>
inline void for_each_lane(Mask lanes, Visit visit) {
  for (uint32_t left = lanes.bits(); left != 0; left &= left - 1) {
    visit(__builtin_ctz(left));
  }
}

// Appends the numbers `first + lane` of the chosen lanes to a list that has room for sixteen more.
inline void append_lanes(Mask lanes, int32_t first, int32_t* list, int& size) {
  pack(lanes, lane_numbers() + first, list + size);
  size += count_of(lanes);
}

}  // namespace vluxy
