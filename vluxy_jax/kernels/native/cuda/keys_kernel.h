// Gives each row its place along a Hilbert curve, for XLA to sort by. The order affects only speed, so the grid is laid
// out from a small sample, which every warp can take for itself. That saves the launches of finding the true bounds.
#pragma once

#include "cuda/launch.h"
#include "cuda/spots.h"

namespace vluxy {

struct KeysKernel {
  using Memory = NoMemory;

  static constexpr int kRowsPerWarp = 4 * kLanes;

  Slice slice;

  VLUXY_FN void run(uint32_t warp, Memory&) const {
    int32_t* keys;
    Positions positions;
    Column<int32_t> channels;
    slice.reader(warp)(keys, positions, channels);
    const Grid grid(bulk_of(positions, channels), positions.size);
    const int64_t begin = int64_t{slice.number_in_world(warp)} * kRowsPerWarp;
    for (int64_t first = begin; first < std::min(begin + kRowsPerWarp, positions.size); first += kLanes) {
      const Mask has_row = first_lanes(positions.size - first);
      const SpotBlock spots = spots_at(positions, channels, rows_from(nullptr, first, positions.size), has_row);
      if (has_row.own) {
        keys[spots.row.own] = select(spots.lanes, grid.key_of(spots.position), kDeadKey).own;
      }
    }
  }

 private:
  static constexpr int kKeyBits = 30;
  static constexpr int32_t kDeadKey = 1 << kKeyBits;
  static constexpr int kProbes = 4;

  // A box round most of the live rows. It leaves out the extremes of its sample, which may be strays.
  static VLUXY_FN Box bulk_of(const Positions& positions, const Column<int32_t>& channels) {
    SpotBlock sample = {{{0.0f, 0.0f, 0.0f}}, 0, {false}};
    for (int probe = 0; probe < kProbes; ++probe) {
      const auto row = static_cast<int32_t>(positions.size * (warp::lane() * kProbes + probe) / (kLanes * kProbes));
      const SpotBlock spots = spots_at(positions, channels, row, {true});
      if (spots.lanes.own) {
        sample = spots;
      }
    }
    const int live = count_of(sample.lanes);
    Box box = Box::at(0, 0, 0);
    for (int i = 0; i < 3 && live > 0; ++i) {
      box.low[i] = nth_lowest(sample.position.axis[i], sample.lanes, live / 8);
      box.high[i] = -nth_lowest(0.0f - sample.position.axis[i], sample.lanes, live / 8);
    }
    return box;
  }

  static VLUXY_FN float nth_lowest(Floats values, Mask lanes, int n) {
    for (;; --n) {
      const float least = lowest(select(lanes, values, kInfinity));
      if (n == 0) {
        return least;
      }
      lanes = lanes & !(lane_numbers() == first_of(lanes & (values == least)));
    }
  }

  // A square on the two widest axes of the bulk, or a cube if it is thick. The cells are even within the bulk, and
  // grow with their distance from it, so that rows far outside are still told apart.
  class Grid {
   public:
    VLUXY_FN Grid(const Box& bulk, int64_t rows) : bulk_(bulk) {
      const float x = bulk.extent(0), y = bulk.extent(1), z = bulk.extent(2);
      const float widest = bulk.widest(), thinnest = std::min(std::min(x, y), z);
      thinnest_ = y == thinnest ? 1 : z == thinnest ? 2 : 0;
      is_thick_ = thinnest * thinnest * rows > widest * (x + y + z - widest - thinnest) * kLanes;
      scale_ = 1 / (widest > 0 ? widest : kUnknownExtent);
    }

    VLUXY_FN Ints key_of(const Points& points) const {
      const Ints x = cell_of(points, 0), y = cell_of(points, 1), z = cell_of(points, 2);
      if (is_thick_) {
        Ints cells[] = {x, y, z};
        return along_curve(cells);
      }
      Ints cells[] = {thinnest_ == 0 ? y : x, thinnest_ == 2 ? y : z};
      return along_curve(cells);
    }

   private:
    static constexpr float kUnknownExtent = 100;
    static constexpr int kCellBits = 27;  // a sign, three bits of a float's exponent, and its fraction

    VLUXY_FN Ints cell_of(const Points& points, int axis) const {
      const Floats offset = (points.axis[axis] - (bulk_.low[axis] + bulk_.high[axis]) / 2) * scale_;
      const Ints outwards = bits_of(min(abs(offset) + 1.0f, 255.0f)) + -bits_of(1.0f).own;
      return select(offset < 0.0f, outwards ^ -1, outwards) + (1 << (kCellBits - 1));
    }

    // By the method of Skilling, "Programming the Hilbert curve" (2004).
    template <int kDimensions>
    static VLUXY_FN Ints along_curve(Ints (&cells)[kDimensions]) {
      Ints key = 0;
      for (int level = kCellBits - 1; level >= kCellBits - kKeyBits / kDimensions; --level) {
        const int32_t below = (1 << level) - 1;
        for (Ints& cell : cells) {
          const Ints bit = (cell >> level) & 1;
          key = (key << 1) | ((key & 1) ^ bit);
          const Ints swapped = select(bit == 1, 0, (cells[0] ^ cell) & below);
          cell = cell ^ swapped;
          cells[0] = cells[0] ^ select(bit == 1, below, swapped);
        }
      }
      return key;
    }

    Box bulk_;
    float scale_;
    int thinnest_;
    bool is_thick_;
  };
};

}  // namespace vluxy
