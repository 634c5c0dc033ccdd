// A GPU thread is one lane, so the shared laws work on plain numbers here.
#pragma once

#include <cmath>

#include "common.h"

namespace vluxy {

using Floats = float;
using Ints = int32_t;
using Mask = bool;

VLUXY_FN bool any(bool a) { return a; }
VLUXY_FN float min(float a, float b) { return a < b ? a : b; }
VLUXY_FN float max(float a, float b) { return a > b ? a : b; }
VLUXY_FN float abs(float a) { return fabsf(a); }
VLUXY_FN float sqrt(float a) { return sqrtf(a); }
VLUXY_FN float mul_add(float a, float b, float c) { return fmaf(a, b, c); }
VLUXY_FN float flip(float a, float sign) { return a * copysignf(1.0f, sign); }
VLUXY_FN float select(bool which, float a, float b) { return which ? a : b; }
VLUXY_FN int32_t select(bool which, int32_t a, int32_t b) { return which ? a : b; }
VLUXY_FN int32_t truncate(float a) { return static_cast<int32_t>(a); }
VLUXY_FN float to_floats(int32_t a) { return static_cast<float>(a); }
VLUXY_FN bool is_finite(float a) { return abs(a) < kInfinity; }

// The number of the lowest bit that is set.
VLUXY_FN int first_bit(uint32_t bits) {
#if defined(__CUDA_ARCH__)
  return __ffs(bits) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

}  // namespace vluxy
