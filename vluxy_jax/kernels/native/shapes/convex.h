// Solids made of convex pieces, as in shapes/convex.py. Pieces are in coordinates from -1 to 1 across a wall's box.
#pragma once

#include <algorithm>

#include "shapes/span.h"

namespace vluxy {

// A convex piece, or a box round the records that follow it.
struct Piece {
  float low[3], high[3];
  int32_t first_plane;
  int32_t planes;  // If it is negative, that many records are within this box.
};

// The solid is where `normal` times a point is at most `offset`.
struct Plane {
  float normal[3], offset;
};

// Some of the records in a shared array, cut down to those that it has.
template <class Record>
struct Records {
  const Record *begin, *end;

  VLUXY_HOT Records(const SharedArray& array, uint32_t first, uint32_t count) {
    const uint64_t size = static_cast<uint64_t>(array.size) / (sizeof(Record) / 4);
    begin = array.as<Record>() + std::min<uint64_t>(first, size);
    end = array.as<Record>() + std::min<uint64_t>(uint64_t{first} + count, size);
  }
};

// Tells which boxes localized rays come near. It only saves work, and a ray that is near a box is near any larger one.
class Sieve {
 public:
  VLUXY_HOT Sieve(const Points& half, const Rays& rays, const Points& target) {
    for (int i = 0; i < 3; ++i) {
      const Floats step = target.axis[i] - rays.origin.axis[i], inverse = 1.0f / flip(max(abs(step), 1e-12f), step);
      scale_[i] = half.axis[i] * inverse;
      shift_[i] = (0.0f - rays.origin.axis[i]) * inverse;
    }
  }

  template <class Number>
  VLUXY_HOT Mask is_near(const Number* low, const Number* high) const {
    Floats enter = 0.0f, leave = 1.0f;
    for (int i = 0; i < 3; ++i) {
      const Floats a = mul_add(low[i], scale_[i], shift_[i]), b = mul_add(high[i], scale_[i], shift_[i]);
      enter = max(min(a, b), enter);
      leave = min(max(a, b), leave);
    }
    return enter <= leave * 1.000001f;
  }

 private:
  Floats scale_[3], shift_[3];
};

// Which of `lanes` have localized rays that enter any of `count` records from `first`.
VLUXY_APART Mask enters_pieces(const SharedArray* shared, int32_t first, int32_t count, const Points& half,
                               const Rays& rays, const Points& target, Mask lanes) {
  const Sieve sieve(half, rays, target);
  const Records<Piece> pieces(shared[0], first, count);
  Mask left = lanes;
  Points start = {}, step = {};
  Floats stop = 0.0f;
  bool is_scaled = false;
  for (const Piece* piece = pieces.begin; piece < pieces.end; ++piece) {
    Mask near = left & sieve.is_near(piece->low, piece->high);
    if (!is_worth_a_look(near)) {
      piece += std::clamp<int64_t>(-int64_t{piece->planes}, 0, pieces.end - piece - 1);
      continue;
    }
    if (piece->planes <= 0) {
      continue;
    }
    if (!is_scaled) {
      for (int i = 0; i < 3; ++i) {
        start.axis[i] = rays.origin.axis[i] / half.axis[i];
        step.axis[i] = target.axis[i] / half.axis[i] - start.axis[i];
      }
      stop = rays.counted / rays.length;
      is_scaled = true;
    }
    Span span;
    const Records<Plane> planes(shared[1], piece->first_plane, piece->planes);
    for (const Plane* plane = planes.begin; plane < planes.end; ++plane) {
      const Points normal = {{plane->normal[0], plane->normal[1], plane->normal[2]}};
      span.clip(plane->offset - dot(normal, start), dot(normal, step));
    }
    left = left & !(near & span.is_entered_before(stop));
    if (!is_worth_a_look(left)) {
      break;
    }
  }
  return lanes & !left;
}

}  // namespace vluxy
