// Sixteen lanes, on every instruction set.
#pragma once

#if defined(__AVX512F__)
#include "lanes/avx512.h"
#else
#include "lanes/parts.h"
#endif

namespace vluxy {

constexpr int kLanes = 16;

template <class Value>
using LanesOf = std::conditional_t<std::is_same_v<Value, float>, Floats, Ints>;

// A value for each lane in memory, to be read together or one at a time.
template <class Value>
struct alignas(64) Row {
  Value lane[kLanes];

  Row() = default;
  Row(LanesOf<Value> values) { values.store(lane); }
  LanesOf<Value> all() const { return LanesOf<Value>::load(lane); }
  Value& operator[](int i) { return lane[i]; }
  Value operator[](int i) const { return lane[i]; }
};

inline float lane_of(Floats values, int lane) { return Row<float>(values)[lane]; }
inline int32_t lane_of(Ints values, int lane) { return Row<int32_t>(values)[lane]; }

inline int count_bits(uint32_t bits) { return __builtin_popcount(bits); }
inline int first_bit(uint32_t bits) { return __builtin_ctz(bits); }
inline int last_bit(uint32_t bits) { return 31 - __builtin_clz(bits); }

// Whether to do work that only the chosen lanes need. A warp's threads each decide alone, and may then part ways.
inline bool is_worth_a_look(Mask lanes) { return any(lanes); }

inline Floats abs(Floats a) { return from_bits(bits_of(a) & INT32_MAX); }

inline Ints lane_numbers() {
  static constexpr int32_t kNumbers[kLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return Ints::load(kNumbers);
}

inline Floats load_lanes(const float* from) { return Floats::load(from); }

// Calls `visit(lane, its value)` for each chosen lane. On a warp, those calls run side by side.
template <class Visit>
VLUXY_HOT void in_each_lane(Mask lanes, const Row<float>& values, const Visit& visit) {
  for (uint32_t left = lanes.bits(); left != 0; left &= left - 1) {
    visit(first_bit(left), values[first_bit(left)]);
  }
}

inline Mask first_lanes(int64_t count) { return Mask::from_bits(count >= kLanes ? 0xFFFF : (1u << count) - 1); }

// Appends the numbers `first + lane` of the chosen lanes to a list that has room for sixteen more.
inline void append_lanes(Mask lanes, int32_t first, int32_t* list, int& size) {
  pack(lanes, lane_numbers() + first, list + size);
  size += count_bits(lanes.bits());
}

template <class Value>
VLUXY_HOT LanesOf<Value> gather(const Value* values, Ints rows) {
  if (!any(!(rows == lane_numbers()))) {
    return LanesOf<Value>::load(values);  // as in a small world
  }
  const Row<int32_t> row = rows;
  Row<Value> taken;
  for (int lane = 0; lane < kLanes; ++lane) {
    taken[lane] = values[row[lane]];
  }
  return taken.all();
}

// Which lanes, of those `among`, find `flags[row * stride]` set.
inline Mask gather_flags(const uint8_t* flags, int64_t stride, Ints rows, Mask among) {
  const Row<int32_t> row = rows;
  uint32_t set = 0;
  for (uint32_t left = among.bits(); left != 0; left &= left - 1) {
    set |= uint32_t{flags[row[first_bit(left)] * stride] != 0} << first_bit(left);
  }
  return Mask::from_bits(set);
}

}  // namespace vluxy
