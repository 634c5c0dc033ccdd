// Reads Terrain's arrays, as shapes/terrain_grid.py lays them out. No value in them can lead a read out of bounds.
#pragma once

#include "shapes/rays.h"

namespace vluxy {

// NaN becomes `low`.
VLUXY_HOT Floats clamped(Floats value, Floats low, Floats high) { return min(max(value, low), high); }

// For values that fit in an integer.
VLUXY_HOT Floats rounded_down(Floats value) {
  const Floats whole = to_floats(truncate(value));
  return select(value < whole, whole - 1.0f, whole);
}

// What the skyline knows of all that is within a stride of a post, in steps of height.
struct Posts {
  Floats top;          // There is only air above this,
  Floats roof, floor;  // and only solid between these.
};

class TerrainGrid {
 public:
  static VLUXY_FN bool can_read(SharedArray tables, SharedArray bricks) {
    return tables.size > kHeaderWords && bricks.size >= kBrickWords && tables.size < INT32_MAX &&
           bricks.size < INT32_MAX;
  }

  VLUXY_FN TerrainGrid(SharedArray tables, SharedArray bricks)
      : tables_(tables.as<int32_t>()),
        bricks_(bricks.as<int32_t>()),
        last_word_(static_cast<int32_t>(tables.size - 1)),
        last_brick_(static_cast<int32_t>(bricks.size - kBrickWords)) {
    int64_t directory = 1;
    for (int i = 0; i < 3; ++i) {
      const int32_t count = within(tables_[kCells + i], 1, kMostCells), places = (count + kBrick - 1) / kBrick;
      cells[i] = static_cast<float>(count);
      places_[i] = static_cast<float>(places);
      directory *= places;
    }
    per_stride = 1.0f / static_cast<float>(within(tables_[kStride], 1, kBrick));
    steps = static_cast<float>(tables_[kSteps]);
    skyline_ = kHeaderWords + static_cast<int32_t>(directory < kMostPlaces ? directory : kMostPlaces);
    posts_across_ = places_[2] * kBrick * per_stride + 1;
  }

  // The posts nearest to some places.
  VLUXY_HOT Posts posts(Floats x, Floats z) const {
    const auto nearest = [&](Floats place) { return to_floats(truncate(place * per_stride + 0.5f)); };
    const Ints post = read(skyline_, nearest(x) * posts_across_ + nearest(z));
    const Floats top = to_floats(post >> 16), roof = top - to_floats((post >> 8) & 255);
    return {top, roof, roof - to_floats(post & 255) * kCoarseStep};
  }

  // The values round some cells, with z changing fastest, then y.
  VLUXY_HOT void read_corners(const Points& cell, Floats (&values)[8]) const {
    const Ints x = truncate(cell.axis[0]), y = truncate(cell.axis[1]), z = truncate(cell.axis[2]);
    const Floats place = (to_floats(x >> 3) * places_[1] + to_floats(y >> 3)) * places_[2] + to_floats(z >> 3);
    const Ints brick = min(max(read(kHeaderWords, place), Ints(0)), Ints(last_brick_));
    const Ints first = brick + ((x & 7) << 6) + (((x & 7) + (y & 7)) << 3) + (z & 7);
    for (int i = 0; i < 4; ++i) {
      const Ints pair = look_up(bricks_ + ((i >> 1) * (kBrick + 1) + (i & 1)) * kBrick, first);
      values[2 * i] = to_floats(((pair & 0xFFFF) ^ 0x8000) + -0x8000);
      values[2 * i + 1] = to_floats(pair >> 16);
    }
  }

  float cells[3];
  float per_stride;  // posts in a cell
  float steps;       // of height, in a cell

 private:
  enum Header { kCells, kStride = kCells + 3, kSteps, kSlope, kHeaderWords };
  static constexpr int32_t kBrick = 8, kBrickWords = (kBrick + 1) * (kBrick + 1) * kBrick;
  static constexpr int32_t kMostCells = 32000, kMostPlaces = 1 << 24;
  static constexpr float kCoarseStep = 32;

  static VLUXY_FN int32_t within(int32_t value, int32_t low, int32_t high) {
    return value < low ? low : value > high ? high : value;
  }

  VLUXY_HOT Ints read(int32_t table, Floats place) const {
    const Ints word = truncate(clamped(place, 0.0f, static_cast<float>(kMostPlaces))) + table;
    return look_up(tables_, min(word, Ints(last_word_)));
  }

  static VLUXY_HOT Ints look_up(const int32_t* words, Ints places) {
#if defined(__AVX512F__) && !defined(VLUXY_WARP)
    return _mm512_mask_i32gather_epi32(_mm512_setzero_si512(), 0xFFFF, places.raw, words, 4);
#else
    return gather(words, places);
#endif
  }

  const int32_t *tables_, *bricks_;
  int32_t last_word_, last_brick_, skyline_;
  float places_[3], posts_across_;
};

}  // namespace vluxy
