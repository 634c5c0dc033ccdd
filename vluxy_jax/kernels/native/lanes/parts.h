// Sixteen lanes in two AVX2 registers, or in four of SSE2 or NEON, through the vector types of GCC and Clang.
#pragma once

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include "lanes/neon.h"
#endif

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace vluxy {

#if defined(__AVX2__)
constexpr int kPartLanes = 8;
#else
constexpr int kPartLanes = 4;
#endif
constexpr int kParts = 16 / kPartLanes;

#if defined(__aarch64__)
using FloatPart = float32x4_t;
using IntPart = int32x4_t;
#else
using FloatPart = float __attribute__((vector_size(4 * kPartLanes)));
using IntPart = int32_t __attribute__((vector_size(4 * kPartLanes)));
#endif

#define VLUXY_PART_INLINE inline __attribute__((always_inline))
// Defines a function that applies `expression` to each part `p`.
#define VLUXY_BY_PART(Result, signature, expression)                                           \
  VLUXY_PART_INLINE Result signature {                                                         \
    Result result;                                                                             \
    _Pragma("GCC unroll 4") for (int p = 0; p < kParts; ++p) { result.raw[p] = (expression); } \
    return result;                                                                             \
  }

namespace part {

#if defined(__AVX2__)
VLUXY_PART_INLINE uint32_t signs(IntPart a) { return _mm256_movemask_ps((__m256)a); }
VLUXY_PART_INLINE FloatPart sqrt(FloatPart a) { return _mm256_sqrt_ps(a); }
VLUXY_PART_INLINE FloatPart mul_add(FloatPart a, FloatPart b, FloatPart c) { return _mm256_fmadd_ps(a, b, c); }
VLUXY_PART_INLINE FloatPart min(FloatPart a, FloatPart b) { return _mm256_min_ps(a, b); }
VLUXY_PART_INLINE FloatPart max(FloatPart a, FloatPart b) { return _mm256_max_ps(a, b); }
VLUXY_PART_INLINE IntPart select(IntPart which, IntPart a, IntPart b) {
  return (IntPart)_mm256_blendv_ps((__m256)b, (__m256)a, (__m256)which);
}
#elif !defined(__aarch64__)
#if defined(__SSE2__)
VLUXY_PART_INLINE uint32_t signs(IntPart a) { return _mm_movemask_ps((__m128)a); }
#else
VLUXY_PART_INLINE uint32_t signs(IntPart a) { return (a[0] & 1) | (a[1] & 2) | (a[2] & 4) | (a[3] & 8); }
#endif
VLUXY_PART_INLINE FloatPart sqrt(FloatPart a) {
  return FloatPart{std::sqrt(a[0]), std::sqrt(a[1]), std::sqrt(a[2]), std::sqrt(a[3])};
}
VLUXY_PART_INLINE FloatPart mul_add(FloatPart a, FloatPart b, FloatPart c) { return a * b + c; }
VLUXY_PART_INLINE FloatPart min(FloatPart a, FloatPart b) { return a < b ? a : b; }
VLUXY_PART_INLINE FloatPart max(FloatPart a, FloatPart b) { return a > b ? a : b; }
VLUXY_PART_INLINE IntPart select(IntPart which, IntPart a, IntPart b) { return (which & a) | (~which & b); }
#endif

VLUXY_PART_INLINE IntPart min(IntPart a, IntPart b) { return a < b ? a : b; }
VLUXY_PART_INLINE IntPart max(IntPart a, IntPart b) { return a > b ? a : b; }

template <class Part, class Value>
VLUXY_PART_INLINE Part load(const Value* from) {
  Part part;
  std::memcpy(&part, from, sizeof part);
  return part;
}

// Folds all sixteen lanes into one.
template <class Part, class Merge>
VLUXY_PART_INLINE auto fold(const Part (&parts)[kParts], Merge merge) {
#if defined(__AVX2__)
  Part all = merge(parts[0], parts[1]);
  all = merge(all, (Part)_mm256_permute2f128_ps((__m256)all, (__m256)all, 1));
  all = merge(all, (Part)_mm256_permute_ps((__m256)all, 0x4E));
  return merge(all, (Part)_mm256_permute_ps((__m256)all, 0xB1))[0];
#else
  Part all = merge(merge(parts[0], parts[1]), merge(parts[2], parts[3]));
  all = merge(all, Part{all[2], all[3], all[0], all[1]});
  return merge(all, Part{all[1], all[0], all[3], all[2]})[0];
#endif
}

alignas(32) inline constexpr int32_t kLaneBit[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                                     256, 512, 1024, 2048, 4096, 8192, 16384, 32768};

}  // namespace part

struct Mask {
  IntPart raw[kParts];

  static VLUXY_BY_PART(Mask, from_bits(uint32_t bits),
                       (part::load<IntPart>(part::kLaneBit + p * kPartLanes) & static_cast<int32_t>(bits)) != 0);

  static VLUXY_BY_PART(Mask, everywhere(int32_t ones_or_zero), ones_or_zero - IntPart{});

  VLUXY_PART_INLINE uint32_t bits() const {
#if defined(__aarch64__)
    return part::bits(raw);
#else
    uint32_t all = 0;
    for (int p = 0; p < kParts; ++p) {
      all |= part::signs(raw[p]) << (p * kPartLanes);
    }
    return all;
#endif
  }
};

template <class Value, class Part>
struct Lanes {
  Part raw[kParts];

  Lanes() = default;
  VLUXY_PART_INLINE Lanes(Value value) {
    for (int p = 0; p < kParts; ++p) {
      raw[p] = value - Part{};
    }
  }
  static VLUXY_BY_PART(Lanes, load(const Value* from), part::load<Part>(from + p * kPartLanes));
  VLUXY_PART_INLINE void store(Value* to) const {
    for (int p = 0; p < kParts; ++p) {
      std::memcpy(to + p * kPartLanes, &raw[p], sizeof(Part));
    }
  }
};

using Floats = Lanes<float, FloatPart>;
using Ints = Lanes<int32_t, IntPart>;

VLUXY_BY_PART(Mask, operator&(Mask a, Mask b), a.raw[p] & b.raw[p])
VLUXY_BY_PART(Mask, operator|(Mask a, Mask b), a.raw[p] | b.raw[p])
VLUXY_BY_PART(Mask, operator!(Mask a), ~a.raw[p])
#if defined(__aarch64__)
VLUXY_PART_INLINE bool any(Mask a) { return part::any(a.raw); }
#else
VLUXY_PART_INLINE bool any(Mask a) { return a.bits() != 0; }
#endif

VLUXY_BY_PART(Floats, operator+(Floats a, Floats b), a.raw[p] + b.raw[p])
VLUXY_BY_PART(Floats, operator-(Floats a, Floats b), a.raw[p] - b.raw[p])
VLUXY_BY_PART(Floats, operator*(Floats a, Floats b), a.raw[p] * b.raw[p])
VLUXY_BY_PART(Floats, operator/(Floats a, Floats b), a.raw[p] / b.raw[p])
VLUXY_BY_PART(Mask, operator<(Floats a, Floats b), a.raw[p] < b.raw[p])
VLUXY_BY_PART(Mask, operator<=(Floats a, Floats b), a.raw[p] <= b.raw[p])
VLUXY_BY_PART(Mask, operator==(Floats a, Floats b), a.raw[p] == b.raw[p])
VLUXY_BY_PART(Floats, min(Floats a, Floats b), part::min(a.raw[p], b.raw[p]))
VLUXY_BY_PART(Floats, max(Floats a, Floats b), part::max(a.raw[p], b.raw[p]))
VLUXY_BY_PART(Floats, sqrt(Floats a), part::sqrt(a.raw[p]))
VLUXY_BY_PART(Floats, mul_add(Floats a, Floats b, Floats c), part::mul_add(a.raw[p], b.raw[p], c.raw[p]))
VLUXY_BY_PART(Floats, select(Mask which, Floats a, Floats b),
              (FloatPart)part::select(which.raw[p], (IntPart)a.raw[p], (IntPart)b.raw[p]))

VLUXY_BY_PART(Ints, operator+(Ints a, Ints b), a.raw[p] + b.raw[p])
VLUXY_BY_PART(Ints, operator&(Ints a, Ints b), a.raw[p] & b.raw[p])
VLUXY_BY_PART(Ints, operator|(Ints a, Ints b), a.raw[p] | b.raw[p])
VLUXY_BY_PART(Ints, operator^(Ints a, Ints b), a.raw[p] ^ b.raw[p])
VLUXY_BY_PART(Ints, operator<<(Ints a, int by), a.raw[p] << by)
VLUXY_BY_PART(Ints, operator>>(Ints a, int by), a.raw[p] >> by)
VLUXY_BY_PART(Mask, operator<(Ints a, Ints b), a.raw[p] < b.raw[p])
VLUXY_BY_PART(Mask, operator==(Ints a, Ints b), a.raw[p] == b.raw[p])
VLUXY_BY_PART(Ints, min(Ints a, Ints b), part::min(a.raw[p], b.raw[p]))
VLUXY_BY_PART(Ints, max(Ints a, Ints b), part::max(a.raw[p], b.raw[p]))
VLUXY_BY_PART(Ints, select(Mask which, Ints a, Ints b), part::select(which.raw[p], a.raw[p], b.raw[p]))

VLUXY_BY_PART(Ints, truncate(Floats a), __builtin_convertvector(a.raw[p], IntPart))
VLUXY_BY_PART(Floats, to_floats(Ints a), __builtin_convertvector(a.raw[p], FloatPart))
VLUXY_BY_PART(Ints, bits_of(Floats a), (IntPart)a.raw[p])
VLUXY_BY_PART(Floats, from_bits(Ints a), (FloatPart)a.raw[p])

#if defined(__aarch64__)
VLUXY_PART_INLINE float lowest(Floats a) { return part::lowest(a.raw); }
VLUXY_PART_INLINE float highest(Floats a) { return part::highest(a.raw); }
VLUXY_PART_INLINE float sum(Floats a) { return part::sum(a.raw); }
VLUXY_PART_INLINE int32_t lowest(Ints a) { return part::lowest(a.raw); }
VLUXY_PART_INLINE int32_t highest(Ints a) { return part::highest(a.raw); }
#else
template <class Value, class Part>
VLUXY_PART_INLINE Value lowest(Lanes<Value, Part> a) {
  return part::fold(a.raw, [](Part x, Part y) { return part::min(x, y); });
}

template <class Value, class Part>
VLUXY_PART_INLINE Value highest(Lanes<Value, Part> a) {
  return part::fold(a.raw, [](Part x, Part y) { return part::max(x, y); });
}

VLUXY_PART_INLINE float sum(Floats a) {
  return part::fold(a.raw, [](FloatPart x, FloatPart y) { return x + y; });
}
#endif

#if defined(__AVX2__)
// For each mask of eight lanes, the numbers of the chosen lanes, a byte each.
inline constexpr auto kChosenLanes = [] {
  std::array<uint64_t, 256> table{};
  for (int mask = 0; mask < 256; ++mask) {
    for (int lane = 7; lane >= 0; --lane) {
      table[mask] = mask >> lane & 1 ? table[mask] << 8 | lane : table[mask];
    }
  }
  return table;
}();
#endif

// Writes the chosen lanes side by side. It may write anything to the rest of the 16 places.
VLUXY_PART_INLINE void pack(Mask which, Ints values, int32_t* to) {
#if defined(__aarch64__)
  part::pack(which.raw, values.raw, to);
#else
  for (int p = 0; p < kParts; ++p) {
#if defined(__AVX2__)
    const uint32_t chosen = part::signs(which.raw[p]);
    const __m256i lanes = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(kChosenLanes[chosen]));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_permutevar8x32_epi32((__m256i)values.raw[p], lanes));
    to += __builtin_popcount(chosen);
#else
    for (int lane = 0; lane < kPartLanes; ++lane) {
      *to = values.raw[p][lane];
      to -= which.raw[p][lane];
    }
#endif
  }
#endif
}

}  // namespace vluxy
