// The laws of kernels/laws.py and query.py, operation for operation.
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

// `2 ** x` for an x that is not negative, within 2e-7 of it. It never falls as x rises.
VLUXY_FN Floats two_to(Floats x) {
  x = min(x, 128.0f);
  const Ints whole = truncate(x);
  const Floats f = x - to_floats(whole);
  const Floats rest = f * (f * (f * (f * (f * 0.00186713f + 0.00901703f) + 0.05579991f) + 0.24016445f) + 0.69315131f);
  return from_bits((whole + 127) << 23) * (rest + 1.0f);
}

constexpr float kHalvingsPerDecibel = 0.166096405f;

// `loudness * 10 ** (-loss_db / 20)`
VLUXY_FN Floats less_by(Floats loudness, Floats loss_db) { return loudness / two_to(loss_db * kHalvingsPerDecibel); }

// A loss that takes `loudness` below `level`, or infinity. A float's bits are its logarithm, to a tenth of a halving.
VLUXY_FN Floats loss_to_fall(Floats loudness, Floats level) {
  const Floats halvings = (to_floats(bits_of(loudness)) - to_floats(bits_of(level))) * 0x1p-23f;
  return select(level > 1e-30f, (max(halvings, 0.0f) + 0.25f) * (1 / kHalvingsPerDecibel), kInfinity);
}

// What a listener needs of a source in order to hear it.
struct Ear {
  Floats threshold;
  Floats range;
};

// Numbers whose maxima over a group of sources let a law bound how loud the group is.
struct Envelope {
  Floats gain, power, floor, end, tail;
};

// In a law, `read` takes a column of the `sources` into lanes.
struct SoundLaw {
  template <class Sources, class Read>
  static VLUXY_FN Floats open_air(const Sources& sources, Read read, Floats distance) {
    return read(sources.gain) * roll_off(distance, read(sources.near), read(sources.far), read(sources.mode));
  }

  template <class Sources, class Read>
  static VLUXY_FN Envelope envelope(const Sources& sources, Read read) {
    const Floats gain = read(sources.gain), near = read(sources.near), far = read(sources.far), zero = 0.0f;
    const Ints mode = read(sources.mode);
    // The distance at which distance * loudness peaks.
    const Floats peak = max(near, far * select(mode == kLinear, 0.5f, select(mode == kLinearSquare, 1 / 3.0f, zero)));
    const Floats power = peak * roll_off(peak, near, far, mode) * 1.00001f * gain;
    const Mask fades = fades_out(mode);
    return {gain, power, gain * roll_off(kInfinity, near, far, mode), select(fades, far, zero),
            select(fades, zero, power)};
  }

  // Beyond `end`, all but the Inverse sounds have faded out, and `tail` takes the place of `power`.
  static VLUXY_FN Floats loudest_at(const Envelope& group, Floats gap) {
    const Floats faded = max(select(gap > group.end, group.tail, group.power) / gap, group.floor);
    return select(gap > 0.0f, min(group.gain, faded), group.gain);
  }

  static VLUXY_FN Mask is_audible(const Ear& ear, Floats loudness, Floats) { return loudness >= ear.threshold; }
};

struct NoiseLaw {
  template <class Sources, class Read>
  static VLUXY_FN Floats open_air(const Sources& sources, Read read, Floats) {
    return read(sources.gain);
  }

  template <class Sources, class Read>
  static VLUXY_FN Envelope envelope(const Sources& sources, Read read) {
    return {read(sources.gain), 0.0f, 0.0f, 0.0f, 0.0f};
  }

  static VLUXY_FN Floats loudest_at(const Envelope& group, Floats) { return group.gain; }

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
