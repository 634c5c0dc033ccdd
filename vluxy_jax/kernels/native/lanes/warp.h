// The 32 threads of a warp as lanes. Each thread holds its own lane of a value. A function that reads other lanes,
// such as `any` or `lowest`, must be reached by all 32 together.
#pragma once

#include <cmath>

namespace vluxy::warp {
// How many of a kernel's warps must fit on one processor. With fewer, each has more registers.
template <class Kernel>
constexpr int kResidentWarps = 16;
}  // namespace vluxy::warp

#if defined(__CUDACC__)
#include "lanes/card.h"
#else
#include "lanes/emulator.h"
#endif

namespace vluxy {

constexpr int kLanes = warp::kThreads;

using warp::count_bits, warp::first_bit, warp::last_bit;

struct Mask {
  bool own;

  static VLUXY_FN Mask from_bits(uint32_t bits) { return {(bits >> warp::lane() & 1) != 0}; }
  static VLUXY_FN Mask everywhere(int32_t ones_or_zero) { return {ones_or_zero != 0}; }
  VLUXY_FN uint32_t bits() const { return warp::ballot(own); }
};

template <class Value>
struct LanesOf {
  Value own;

  LanesOf() = default;
  VLUXY_FN LanesOf(Value value) : own(value) {}
};

using Floats = LanesOf<float>;
using Ints = LanesOf<int32_t>;

// A value for each lane in memory that the whole warp sees. It is never a local variable, which a thread has to itself.
template <class Value>
struct alignas(64) Row {
  Value lane[kLanes];

  Row() = default;
  Row(const Row&) = delete;
  VLUXY_FN void operator=(LanesOf<Value> values) { lane[warp::lane()] = values.own; }
  VLUXY_FN LanesOf<Value> all() const { return lane[warp::lane()]; }
  VLUXY_FN Value& operator[](int i) { return lane[i]; }
  VLUXY_FN Value operator[](int i) const { return lane[i]; }
};

VLUXY_FN Mask operator&(Mask a, Mask b) { return {static_cast<bool>(a.own & b.own)}; }
VLUXY_FN Mask operator|(Mask a, Mask b) { return {static_cast<bool>(a.own | b.own)}; }
VLUXY_FN Mask operator!(Mask a) { return {!a.own}; }
VLUXY_FN bool any(Mask a) { return a.bits() != 0; }
VLUXY_FN bool is_worth_a_look(Mask a) { return a.own; }

VLUXY_FN Floats operator+(Floats a, Floats b) { return a.own + b.own; }
VLUXY_FN Floats operator-(Floats a, Floats b) { return a.own - b.own; }
VLUXY_FN Floats operator*(Floats a, Floats b) { return a.own * b.own; }
VLUXY_FN Floats operator/(Floats a, Floats b) { return a.own / b.own; }
VLUXY_FN Mask operator<(Floats a, Floats b) { return {a.own < b.own}; }
VLUXY_FN Mask operator<=(Floats a, Floats b) { return {a.own <= b.own}; }
VLUXY_FN Mask operator==(Floats a, Floats b) { return {a.own == b.own}; }
VLUXY_FN Floats min(Floats a, Floats b) { return fminf(a.own, b.own); }
VLUXY_FN Floats max(Floats a, Floats b) { return fmaxf(a.own, b.own); }
VLUXY_FN Floats abs(Floats a) { return fabsf(a.own); }
VLUXY_FN Floats sqrt(Floats a) { return sqrtf(a.own); }
VLUXY_FN Floats mul_add(Floats a, Floats b, Floats c) { return fmaf(a.own, b.own, c.own); }
VLUXY_FN Floats select(Mask which, Floats a, Floats b) { return which.own ? a.own : b.own; }

VLUXY_FN Ints operator+(Ints a, Ints b) { return a.own + b.own; }
VLUXY_FN Ints operator&(Ints a, Ints b) { return a.own & b.own; }
VLUXY_FN Ints operator|(Ints a, Ints b) { return a.own | b.own; }
VLUXY_FN Ints operator^(Ints a, Ints b) { return a.own ^ b.own; }
VLUXY_FN Ints operator<<(Ints a, int by) { return a.own << by; }
VLUXY_FN Ints operator>>(Ints a, int by) { return a.own >> by; }
VLUXY_FN Mask operator<(Ints a, Ints b) { return {a.own < b.own}; }
VLUXY_FN Mask operator==(Ints a, Ints b) { return {a.own == b.own}; }
VLUXY_FN Ints min(Ints a, Ints b) { return a.own < b.own ? a.own : b.own; }
VLUXY_FN Ints max(Ints a, Ints b) { return a.own > b.own ? a.own : b.own; }
VLUXY_FN Ints select(Mask which, Ints a, Ints b) { return which.own ? a.own : b.own; }

VLUXY_FN Ints truncate(Floats a) { return static_cast<int32_t>(a.own); }
VLUXY_FN Floats to_floats(Ints a) { return static_cast<float>(a.own); }

VLUXY_FN Ints bits_of(Floats a) {
  int32_t bits;
  memcpy(&bits, &a.own, sizeof bits);
  return bits;
}

VLUXY_FN Floats from_bits(Ints a) {
  float value;
  memcpy(&value, &a.own, sizeof value);
  return value;
}

VLUXY_FN Ints lane_numbers() { return warp::lane(); }
VLUXY_FN Mask first_lanes(int64_t count) { return {warp::lane() < count}; }

VLUXY_FN Floats load_lanes(const float* from) { return from[warp::lane()]; }

// Calls `visit(lane, its value)` in each chosen lane, which then must not read the others.
template <class Visit>
VLUXY_FN void in_each_lane(Mask lanes, Floats values, const Visit& visit) {
  if (lanes.own) {
    visit(warp::lane(), values.own);
  }
}

VLUXY_FN int32_t lane_of(Ints a, int lane) { return warp::shuffle(a.own, lane); }
VLUXY_FN float lane_of(Floats a, int lane) { return from_bits(lane_of(bits_of(a), lane)).own; }

// How many of the chosen lanes come before each.
VLUXY_FN Ints rank_in(uint32_t chosen) { return count_bits(chosen & ((1u << warp::lane()) - 1)); }

// A card reduces integers in one instruction. This turns a float's bits into an integer of the same order, and back.
VLUXY_FN Ints ordered(Ints bits) { return bits ^ ((bits >> 31) & INT32_MAX); }

VLUXY_FN int32_t lowest(Ints a) { return warp::lowest(a.own); }
VLUXY_FN int32_t highest(Ints a) { return warp::highest(a.own); }
VLUXY_FN float lowest(Floats a) { return from_bits(ordered(lowest(ordered(bits_of(a))))).own; }
VLUXY_FN float highest(Floats a) { return from_bits(ordered(highest(ordered(bits_of(a))))).own; }

template <class Value>
VLUXY_FN LanesOf<Value> gather(const Value* values, Ints rows) {
  return values[rows.own];
}

// Which lanes, of those `among`, find `flags[row * stride]` set.
VLUXY_FN Mask gather_flags(const uint8_t* flags, int64_t stride, Ints rows, Mask among) {
  return {among.own && flags[rows.own * stride] != 0};
}

}  // namespace vluxy
