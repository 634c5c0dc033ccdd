// What parts.h needs of NEON, where the compilers' own vectors would go lane by lane or take two steps for one.
#pragma once

#include <arm_neon.h>

#include <cstdint>

#define VLUXY_NEON_INLINE inline __attribute__((always_inline))

namespace vluxy::part {

VLUXY_NEON_INLINE float32x4_t sqrt(float32x4_t a) { return vsqrtq_f32(a); }
VLUXY_NEON_INLINE float32x4_t mul_add(float32x4_t a, float32x4_t b, float32x4_t c) { return vfmaq_f32(c, a, b); }
// These pass over a NaN, as a card's do. `vminq_f32` would spread it.
VLUXY_NEON_INLINE float32x4_t min(float32x4_t a, float32x4_t b) { return vminnmq_f32(a, b); }
VLUXY_NEON_INLINE float32x4_t max(float32x4_t a, float32x4_t b) { return vmaxnmq_f32(a, b); }
VLUXY_NEON_INLINE int32x4_t select(int32x4_t which, int32x4_t a, int32x4_t b) {
  return vbslq_s32((uint32x4_t)which, a, b);
}

VLUXY_NEON_INLINE float lowest(const float32x4_t (&a)[4]) {
  return vminnmvq_f32(min(min(a[0], a[1]), min(a[2], a[3])));
}
VLUXY_NEON_INLINE float highest(const float32x4_t (&a)[4]) {
  return vmaxnmvq_f32(max(max(a[0], a[1]), max(a[2], a[3])));
}
VLUXY_NEON_INLINE float sum(const float32x4_t (&a)[4]) { return vaddvq_f32((a[0] + a[1]) + (a[2] + a[3])); }
VLUXY_NEON_INLINE int32_t lowest(const int32x4_t (&a)[4]) {
  return vminvq_s32(vminq_s32(vminq_s32(a[0], a[1]), vminq_s32(a[2], a[3])));
}
VLUXY_NEON_INLINE int32_t highest(const int32x4_t (&a)[4]) {
  return vmaxvq_s32(vmaxq_s32(vmaxq_s32(a[0], a[1]), vmaxq_s32(a[2], a[3])));
}

// NEON cannot gather signs. Lanes i and i + 8 become the two bytes of a number, which keeps one bit of each.
VLUXY_NEON_INLINE uint32_t bits(const int32x4_t (&mask)[4]) {
  const uint16x8_t low = vuzp1q_u16((uint16x8_t)mask[0], (uint16x8_t)mask[1]);
  const uint16x8_t high = vuzp1q_u16((uint16x8_t)mask[2], (uint16x8_t)mask[3]);
  const uint16x8_t kept = {0x0101, 0x0202, 0x0404, 0x0808, 0x1010, 0x2020, 0x4040, 0x8080};
  return vaddvq_u16((uint16x8_t)vtrn1q_u8((uint8x16_t)low, (uint8x16_t)high) & kept);
}

VLUXY_NEON_INLINE bool any(const int32x4_t (&mask)[4]) {
  const uint32x4_t all = (uint32x4_t)((mask[0] | mask[1]) | (mask[2] | mask[3]));
  return vgetq_lane_u64((uint64x2_t)vpmaxq_u32(all, all), 0) != 0;
}

// For each mask of four lanes, the bytes of the chosen lanes, and how many lanes they are.
struct Choices {
  alignas(64) uint8_t bytes[16][16];
  uint8_t count[16];
};

inline constexpr Choices kChoices = [] {
  Choices table{};
  for (int mask = 0; mask < 16; ++mask) {
    int size = 0;
    for (int byte = 0; byte < 16; ++byte) {
      if (mask >> byte / 4 & 1) {
        table.bytes[mask][size++] = byte;
      }
    }
    table.count[mask] = size / 4;
  }
  return table;
}();

VLUXY_NEON_INLINE void pack(const int32x4_t (&mask)[4], const int32x4_t (&values)[4], int32_t* to) {
  const uint64_t all = bits(mask);
#pragma GCC unroll 4
  for (int p = 0; p < 4; ++p) {
    const uint64_t chosen = all >> 4 * p & 15;
    vst1q_s32(to, (int32x4_t)vqtbl1q_u8((uint8x16_t)values[p], vld1q_u8(kChoices.bytes[chosen])));
    to += kChoices.count[chosen];
  }
}

}  // namespace vluxy::part
