// The laws of kernels/laws and query.py, operation for operation.
// Each step rounds monotonically, so a law applied to a bound is a bound on the law.
#pragma once

#include "lanes/lanes.h"

namespace vluxy {

enum Mode : int32_t { kInverse, kLinear, kLinearSquare, kInverseTapered };

VLUXY_FN Floats length(Floats x, Floats y, Floats z) { return sqrt(x * x + y * y + z * z); }

VLUXY_FN Floats roll_off(Floats distance, Floats near, Floats far, Ints mode) {
  const Floats held = min(max(distance, near), far);
  const Floats inverse = select(held > 0.0f, near / held, 1.0f);
  const Floats linear = (far - held) / select(far > near, far - near, 1.0f);
  const Floats square = linear * linear;
  Floats factor = select(mode == kInverseTapered, min(inverse, square), inverse);
  factor = select(mode == kLinearSquare, square, factor);
  factor = select(mode == kLinear, linear, factor);
  return select(distance > near, factor, 1.0f);
}

VLUXY_FN Mask fades_out(Ints mode) { return (kInverse < mode) & (mode < kInverseTapered + 1); }

// Under a node of the tree of sources, no sound is louder than this at a distance of `gap` or more.
// Beyond `end`, all but the Inverse sounds have faded out, and `tail` takes the place of `power`.
VLUXY_FN Floats envelope(Floats gap, Floats gain, Floats power, Floats floor, Floats end, Floats tail) {
  return select(gap > 0.0f, min(gain, max(select(gap > end, tail, power) / gap, floor)), gain);
}

// `occlusion ** walls`, by squares for the whole part and roots for the rest, so that exact powers come out exact.
VLUXY_FN Floats muffle(Floats occlusion, Floats walls) {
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

  static VLUXY_FN Mask is_audible(const Ear& ear, Floats loudness, Floats) { return loudness >= ear.threshold; }
};

struct NoiseLaw {
  static constexpr bool kRollsOff = false;

  static VLUXY_FN Mask is_audible(const Ear& ear, Floats loudness, Floats distance) {
    const Floats reach = ear.range * loudness;
    const Floats fading = select(distance < reach, loudness * (1.0f - distance / reach), 0.0f);
    return (distance <= reach) & (select(reach > 0.0f, fading, loudness) >= ear.threshold);
  }
};

// Calls `work` with the law that has this place in Python's `LAWS`.
template <class Work>
auto with_law(int32_t number, const Work& work) {
  return number == 0 ? work(SoundLaw{}) : work(NoiseLaw{});
}

// Which sources a listener attends to at all.
struct Attention {
  Ints channels, ignore, focus, first, stop;

  VLUXY_FN Mask covers(Ints source_channels, Ints owner, Ints row) const {
    const Mask deaf = ((channels & source_channels) == 0) | (row < first);
    const Mask chosen = ((focus < 0) | (focus == owner)) & ((ignore < 0) | !(ignore == owner));
    return chosen & (row < stop) & !deaf;
  }
};

struct Hits {
  Ints row;
  Floats loudness;
  Floats distance;
  Floats walls;

  static constexpr float kNoLoudness = -1;  // quieter than anything that is heard

  static VLUXY_FN Hits none() { return {-1, +kNoLoudness, kInfinity, 0.0f}; }
};

// The louder wins, then the nearer, then the lower row.
VLUXY_FN Mask outranks(const Hits& a, const Hits& b) {
  const Mask nearer = (a.distance < b.distance) | ((a.distance == b.distance) & (a.row < b.row));
  return (a.loudness > b.loudness) | ((a.loudness == b.loudness) & nearer);
}

VLUXY_FN Hits select(Mask which, const Hits& a, const Hits& b) {
  return {select(which, a.row, b.row), select(which, a.loudness, b.loudness), select(which, a.distance, b.distance),
          select(which, a.walls, b.walls)};
}

}  // namespace vluxy
