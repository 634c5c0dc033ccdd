// Spreads sources over the corners, and lists at each corner those that arrive there.
#pragma once

#include <numeric>

#include "cpu/districts.h"
#include "cpu/spreader.h"

namespace vluxy::corners {

// The windows are too many to stay in the cache.
VLUXY_HOT void expect_windows(const Graph& graph, int32_t cell) {
  constexpr int kWindowsPerLine = 4, kMostExpected = 64;
  const auto [first, stop] = graph.windows_of(cell);
  for (int64_t place = first; place < std::min<int64_t>(stop, int64_t{first} + kMostExpected);
       place += kWindowsPerLine) {
    __builtin_prefetch(graph.windows.data + place, 0, 2);
  }
}

class Arrivals {
 public:
  // Spreads sources from `first` on, and returns the first for which there was no room.
  template <class Law>
  int32_t gather(const Question& question, int32_t first, const Keenest& ear, const Districts& districts,
                 const Team& team) {
    const Graph& graph = question.graph;
    const int64_t sources = question.audience.mask.sources;
    const bool is_any_shut = std::any_of(graph.shut.data, graph.shut.data + graph.shut.size,
                                         [](Doors<float> door) { return door.are_any(); });
    const int ways = is_any_shut || question.audience.wants_all_pairs() ? graph.ways : 1;
    const int64_t runs_at_once = std::max(kRoom / (kSourcesPerRun * graph.corners.size * ways), team.size());
    reaches.reserve(sources);
    farthest = {};
    int64_t runs = 0, count = 0;
    while (first < sources && count < kRoom) {
      const int64_t taken = std::min(runs_at_once * kSourcesPerRun, sources - first);
      runs_.resize(std::max<size_t>(runs_.size(), runs + divide_up(taken, kSourcesPerRun)));
      team.for_runs(taken, kSourcesPerRun, [&](int64_t begin, int64_t end) {
        spread<Law>(question, first + begin, first + end, ear, districts, ways, runs_[runs + begin / kSourcesPerRun]);
      });
      for (const int64_t end = runs + divide_up(taken, kSourcesPerRun); runs < end; ++runs) {
        count += runs_[runs].size();
      }
      for (const int64_t end = first + taken; first < end; ++first) {
        farthest.include(reaches[first]);
      }
    }
    sort(runs, count, graph.corners.size);
    return first;
  }

  bool is_empty() const { return starts_.back() == 0; }
  const Arrival* begin(int32_t corner) const { return sorted_.data() + starts_[corner]; }
  const Arrival* end(int32_t corner) const { return sorted_.data() + starts_[corner + 1]; }

  Scratch<Reach> reaches;  // of each source
  Reach farthest;          // of any

 private:
  static constexpr int64_t kRoom = 1 << 21;
  static constexpr int64_t kSourcesPerRun = 16;

  template <class Law>
  void spread(const Question& question, int32_t first, int32_t stop, const Keenest& ear, const Districts& districts,
              int ways, std::vector<Arrival>& arrivals) const {
    const Borrowed<Spreader> spreader;
    arrivals.clear();
    for (int32_t row = first; row < stop; ++row) {
      Reach& reach = reaches[row] = {};
      if (!question.spreads(row)) {
        continue;
      }
      expect_windows(question.graph, question.graph.cell_of(question.place_of(std::min(row + 1, stop - 1))));
      Keenest nearby = ear;
      if (question.audience.wants_all_pairs()) {
        reach = Reach::endless();
      } else {
        reach = Reach::of<Law>(question.sources, row, ear);
        nearby.level = districts.level_for(question.place_of(row), reach);
      }
      if (nearby.level < kInfinity) {
        spreader->run(question, row, reach, nearby, ways, arrivals);
      }
    }
  }

  void sort(int64_t runs, int64_t count, int64_t corners) {
    starts_.assign(corners + 2, 0);
    for (int64_t run = 0; run < runs; ++run) {
      for (const Arrival& arrival : runs_[run]) {
        ++starts_[arrival.corner + 2];
      }
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    sorted_.reserve(count);
    for (int64_t run = 0; run < runs; ++run) {
      for (const Arrival& arrival : runs_[run]) {
        sorted_[starts_[arrival.corner + 1]++] = arrival;
      }
    }
  }

  std::vector<std::vector<Arrival>> runs_;
  std::vector<int32_t> starts_;
  Scratch<Arrival> sorted_;
};

}  // namespace vluxy::corners
