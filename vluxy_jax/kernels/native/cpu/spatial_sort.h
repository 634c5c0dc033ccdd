// Sorts the live rows of a table so that neighbours in the list are neighbours in space.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "cpu/columns.h"
#include "cpu/hilbert.h"
#include "cpu/scratch.h"
#include "cpu/team.h"
#include "search/source_tree.h"

namespace vluxy {

struct alignas(16) Spot {
  float x, y, z;
  int32_t row;
};

class SpatialSort {
 public:
  // A row is live if it has a finite position and a channel.
  void sort(const Positions& positions, const Column<int32_t>& channels, const Team& team) {
    spots_.reserve(positions.size + kLanes);
    const auto read = [&](int64_t first) {
      const Points points = run_at(positions, first);
      const Mask finite = is_finite(points.axis[0]) & is_finite(points.axis[1]) & is_finite(points.axis[2]);
      return Run{points, first_lanes(positions.size - first) & finite & !(run_at(channels, first) == 0)};
    };
    const auto spot = [&](int64_t row) {
      const float* xyz = positions.xyz + 3 * row;
      return Spot{xyz[0], xyz[1], xyz[2], static_cast<int32_t>(row)};
    };
    crowded_.clear();
    if (positions.size <= kTooFewToSort) {
      size_ = 0;
      for (int64_t first = 0; first < positions.size; first += kLanes) {
        for_each_lane(read(first).live, [&](int lane) { spots_[size_++] = spot(first + lane); });
      }
    } else {
      size_ = into_cells({0, positions.size, 0}, read, spot, team);
    }
    while (!crowded_.empty()) {
      const Range range = crowded_.back();
      crowded_.pop_back();
      sort_again(range, team);
    }
    if (size_ > 0) {
      std::fill_n(spots_.data() + size_, kLanes, spots_[size_ - 1]);
    }
  }

  int64_t size() const { return size_; }

  // Lanes past the end of the list repeat its last spot.
  SpotBlock block(int64_t number) const { return unpack(spots_.data() + number * kLanes, size_ - number * kLanes); }

 private:
  static constexpr int kTooFewToSort = 2 * kLanes;
  static constexpr int kCrowdedCell = 3 * kLanes;
  static constexpr int kMostPasses = 24;
  static constexpr int64_t kLeastShare = 1 << 15;
  static constexpr int64_t kMostShares = 16;
  static constexpr int64_t kLookAhead = 32;

  struct Run {
    Points points;
    Mask live;
  };

  struct Range {
    int64_t begin;
    int64_t size;
    int passes;
  };

  static SpotBlock unpack(const Spot* spots, int64_t size) {
    Row<float> x, y, z;
    Row<int32_t> row;
    for (int lane = 0; lane < kLanes; ++lane) {
      x[lane] = spots[lane].x;
      y[lane] = spots[lane].y;
      z[lane] = spots[lane].z;
      row[lane] = spots[lane].row;
    }
    return {{{x.all(), y.all(), z.all()}}, row.all(), first_lanes(size)};
  }

  // A crowded cell gets a grid of its own, which is what makes outliers and clusters cheap.
  void sort_again(const Range& range, const Team& team) {
    Spot* copy = copy_.reserve(range.size + kLanes);
    std::fill_n(std::copy_n(spots_.data() + range.begin, range.size, copy), kLanes, Spot{});
    const auto read = [&](int64_t first) {
      const SpotBlock block = unpack(copy + first, range.size - first);
      return Run{block.position, block.lanes};
    };
    into_cells(range, read, [&](int64_t i) { return copy[i]; }, team);
  }

  // A stable counting sort into `range`, in which each thread takes a share of the rows. Returns how many were live.
  template <class Read, class MakeSpot>
  int64_t into_cells(const Range& range, const Read& read, const MakeSpot& spot, const Team& team) {
    const int64_t shares = std::clamp(range.size / kLeastShare, int64_t{1}, std::min(team.size(), kMostShares));
    const int64_t share = blocks_for((range.size + shares - 1) / shares) * kLanes;
    Box boxes[kMostShares];
    team.for_runs(range.size, share, [&](int64_t begin, int64_t end) {
      Boxes lanes = Boxes::empty();
      for (int64_t first = begin; first < end; first += kLanes) {
        const Run run = read(first);
        lanes.include(run.points, run.live);
      }
      boxes[begin / share] = lanes.merged();
    });
    Box box;
    std::for_each(boxes, boxes + shares, [&](const Box& part) { box.include(part); });
    if (box.extent(0) < 0) {
      return 0;
    }

    const HilbertGrid grid(box, range.size);
    const int dead_cell = grid.cells();
    const int64_t stride = dead_cell + 1;
    int32_t* cells = cells_.reserve(range.size + kLanes);
    int32_t* tallies = tallies_.reserve(shares * stride);
    team.for_runs(range.size, share, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin; first < end; first += kLanes) {
        const Run run = read(first);
        select(run.live, grid.cell_of(run.points), dead_cell).store(cells + first);
      }
      int32_t* tally = tallies + begin / share * stride;
      std::fill_n(tally, stride, 0);
      std::for_each(cells + begin, cells + end, [&](int32_t cell) { ++tally[cell]; });
    });

    int32_t next = static_cast<int32_t>(range.begin);
    const auto make_room = [&](int cell) {
      for (int32_t* tally = tallies + cell; tally < tallies + shares * stride; tally += stride) {
        next += std::exchange(*tally, next);
      }
    };
    const bool can_split = box.extent(0) + box.extent(1) + box.extent(2) > 0 && range.passes < kMostPasses;
    for (int step = 0; step < grid.cells(); ++step) {
      const int32_t begin = next;
      make_room(grid.curve()[step]);
      if (next - begin > kCrowdedCell && can_split) {
        crowded_.push_back({begin, next - begin, range.passes + 1});
      }
    }
    const int64_t live = next - range.begin;
    make_room(dead_cell);

    team.for_runs(range.size, share, [&](int64_t begin, int64_t end) {
      int32_t* place = tallies + begin / share * stride;
      Spot* spots = spots_.data();
      for (int64_t i = begin; i < end; ++i) {
        __builtin_prefetch(spots + place[cells[std::min(i + kLookAhead, end - 1)]], 1, 2);
        spots[place[cells[i]]++] = spot(i);
      }
    });
    return live;
  }

  Scratch<Spot> spots_, copy_;
  Scratch<int32_t> cells_, tallies_;
  std::vector<Range> crowded_;
  int64_t size_ = 0;
};

}  // namespace vluxy
