// Sixteen lanes in one AVX-512 register.
#pragma once

// GCC 12 warns about the deliberately undefined lanes in its own header.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <cstdint>

namespace vluxy {

struct Mask {
  __mmask16 raw;

  static Mask from_bits(uint32_t bits) { return {static_cast<__mmask16>(bits)}; }
  static Mask everywhere(int32_t ones_or_zero) { return from_bits(ones_or_zero); }
  uint32_t bits() const { return raw; }
};

struct Floats {
  __m512 raw;

  Floats() = default;
  Floats(__m512 value) : raw(value) {}
  Floats(float value) : raw(_mm512_set1_ps(value)) {}
  static Floats load(const float* from) { return _mm512_loadu_ps(from); }
  void store(float* to) const { _mm512_storeu_ps(to, raw); }
};

struct Ints {
  __m512i raw;

  Ints() = default;
  Ints(__m512i value) : raw(value) {}
  Ints(int32_t value) : raw(_mm512_set1_epi32(value)) {}
  static Ints load(const int32_t* from) { return _mm512_loadu_si512(from); }
  void store(int32_t* to) const { _mm512_storeu_si512(to, raw); }
};

inline Mask operator&(Mask a, Mask b) { return Mask::from_bits(a.raw & b.raw); }
inline Mask operator|(Mask a, Mask b) { return Mask::from_bits(a.raw | b.raw); }
inline Mask operator!(Mask a) { return Mask::from_bits(~a.raw); }
inline bool any(Mask a) { return a.raw != 0; }

inline Floats operator+(Floats a, Floats b) { return _mm512_add_ps(a.raw, b.raw); }
inline Floats operator-(Floats a, Floats b) { return _mm512_sub_ps(a.raw, b.raw); }
inline Floats operator*(Floats a, Floats b) { return _mm512_mul_ps(a.raw, b.raw); }
inline Floats operator/(Floats a, Floats b) { return _mm512_div_ps(a.raw, b.raw); }
inline Mask operator<(Floats a, Floats b) { return {_mm512_cmp_ps_mask(a.raw, b.raw, _CMP_LT_OQ)}; }
inline Mask operator<=(Floats a, Floats b) { return {_mm512_cmp_ps_mask(a.raw, b.raw, _CMP_LE_OQ)}; }
inline Mask operator==(Floats a, Floats b) { return {_mm512_cmp_ps_mask(a.raw, b.raw, _CMP_EQ_OQ)}; }
inline Floats min(Floats a, Floats b) { return _mm512_min_ps(a.raw, b.raw); }
inline Floats max(Floats a, Floats b) { return _mm512_max_ps(a.raw, b.raw); }
inline Floats sqrt(Floats a) { return _mm512_sqrt_ps(a.raw); }
inline Floats mul_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a.raw, b.raw, c.raw); }
inline Floats select(Mask which, Floats a, Floats b) { return _mm512_mask_blend_ps(which.raw, b.raw, a.raw); }

inline Ints operator+(Ints a, Ints b) { return _mm512_add_epi32(a.raw, b.raw); }
inline Ints operator&(Ints a, Ints b) { return _mm512_and_si512(a.raw, b.raw); }
inline Ints operator|(Ints a, Ints b) { return _mm512_or_si512(a.raw, b.raw); }
inline Ints operator^(Ints a, Ints b) { return _mm512_xor_si512(a.raw, b.raw); }
inline Ints operator<<(Ints a, int by) { return _mm512_slli_epi32(a.raw, by); }
inline Ints operator>>(Ints a, int by) { return _mm512_srai_epi32(a.raw, by); }
inline Mask operator<(Ints a, Ints b) { return {_mm512_cmplt_epi32_mask(a.raw, b.raw)}; }
inline Mask operator==(Ints a, Ints b) { return {_mm512_cmpeq_epi32_mask(a.raw, b.raw)}; }
inline Ints min(Ints a, Ints b) { return _mm512_min_epi32(a.raw, b.raw); }
inline Ints max(Ints a, Ints b) { return _mm512_max_epi32(a.raw, b.raw); }
inline Ints select(Mask which, Ints a, Ints b) { return _mm512_mask_blend_epi32(which.raw, b.raw, a.raw); }

inline Ints truncate(Floats a) { return _mm512_cvttps_epi32(a.raw); }
inline Floats to_floats(Ints a) { return _mm512_cvtepi32_ps(a.raw); }
inline Ints bits_of(Floats a) { return _mm512_castps_si512(a.raw); }
inline Floats from_bits(Ints a) { return _mm512_castsi512_ps(a.raw); }

inline float lowest(Floats a) { return _mm512_reduce_min_ps(a.raw); }
inline float highest(Floats a) { return _mm512_reduce_max_ps(a.raw); }
inline float sum(Floats a) { return _mm512_reduce_add_ps(a.raw); }
inline int32_t lowest(Ints a) { return _mm512_reduce_min_epi32(a.raw); }
inline int32_t highest(Ints a) { return _mm512_reduce_max_epi32(a.raw); }

// Writes the chosen lanes side by side. It may write anything to the rest of the 16 places.
inline void pack(Mask which, Ints values, int32_t* to) {
  // A compressing store is microcoded on AMD, and many times slower than this.
  Ints(_mm512_maskz_compress_epi32(which.raw, values.raw)).store(to);
}

}  // namespace vluxy
