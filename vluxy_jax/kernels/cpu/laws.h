// The laws of laws.py and query.py, operation for operation.
// Each step rounds monotonically, so a law applied to a bound is a bound on the law.
#pragma once

#include "simd.h"

namespace vluxy {

enum Mode : int32_t { kInverse, kLinear, kLinearSquare, kInverseTapered };

inline Floats length(Floats x, Floats y, Floats z) { return sqrt(x * x + y * y + z * z); }

inline Floats roll_off(Floats distance, Floats near, Floats far, Ints mode) {
  const Floats held = min(max(distance, near), far);
  const Floats inverse = select(held > 0.0f, near / held, 1.0f);
  const Floats linear = (far - held) / select(far > near, far - near, 1.0f);
  const Floats square = linear * linear;
  Floats factor = select(mode == kInverseTapered, min(inverse, square), inverse);
  factor = select(mode == kLinearSquare, square, factor);
  factor = select(mode == kLinear, linear, factor);
  return select(distance > near, factor, 1.0f);
}

inline Mask fades_out(Ints mode) { return (kInverse < mode) & (mode < kInverseTapered + 1); }

// `occlusion ** walls`, by squares for the whole part and roots for the rest, so that exact powers come out exact.
inline Floats muffle(Floats occlusion, Floats walls) {
  walls = min(walls, 0x1p30f);
  Ints whole = truncate(walls);
  Floats fraction = walls - to_floats(whole);
  Floats factor = select((whole & 1) == 1, occlusion, 1.0f);
  Floats square = occlusion;
  do {
    whole = whole >> 1;
    square = square * square;
    factor = select((whole & 1) == 1, factor * square, factor);
  } while (any(1 < whole));
  for (Floats root = occlusion; any(fraction > 0.0f);) {
    root = sqrt(root);
    fraction = fraction + fraction;
    const Mask has_bit = fraction >= 1.0f;
    factor = select(has_bit, factor * root, factor);
    fraction = select(has_bit, fraction - 1.0f, fraction);
  }
  return factor;
}

// What a listener needs of a source in order to hear it.
struct Ear {
  Floats threshold;
  Floats range;
};

struct SoundLaw {
  static constexpr bool kRollsOff = true;

  static Mask is_audible(const Ear& ear, Floats loudness, Floats) { return loudness >= ear.threshold; }
};

struct NoiseLaw {
  static constexpr bool kRollsOff = false;

  static Mask is_audible(const Ear& ear, Floats loudness, Floats distance) {
    const Floats reach = ear.range * loudness;
    const Floats fading = select(distance < reach, loudness * (1.0f - distance / reach), 0.0f);
    return (distance <= reach) & (select(reach > 0.0f, fading, loudness) >= ear.threshold);
  }
};

struct Hits {
  Ints row;
  Floats loudness;
  Floats distance;
  Floats walls;

  // Quieter than anything that is heard.
  static Hits none() { return {-1, -1.0f, kInfinity, 0.0f}; }
};

// The louder wins, then the nearer, then the lower row.
inline Mask outranks(const Hits& a, const Hits& b) {
  const Mask nearer = (a.distance < b.distance) | ((a.distance == b.distance) & (a.row < b.row));
  return (a.loudness > b.loudness) | ((a.loudness == b.loudness) & nearer);
}

inline Hits select(Mask which, const Hits& a, const Hits& b) {
  return {select(which, a.row, b.row), select(which, a.loudness, b.loudness), select(which, a.distance, b.distance),
          select(which, a.walls, b.walls)};
}

}  // namespace vluxy
