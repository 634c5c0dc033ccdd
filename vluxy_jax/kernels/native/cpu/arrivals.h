// Spreads sources over the corners, and lists at each corner those that arrive there.
#pragma once

#include <numeric>
#include <vector>

#include "corners/spread.h"
#include "cpu/scratch.h"
#include "cpu/team.h"

namespace vluxy::corners {

struct Arrival {
  float length, loss;
  int32_t source;
  uint16_t first, corner;
  float detour, walls;
  // A listener's leg is taut only if it has no part along this, which is zero if the path may be slack.
  Flat<float> outward;
  uint8_t way;
  bool is_shut;
};

class Arrivals {
 public:
  // Spreads sources from `first` on, and returns the first for which there was no room.
  template <class Law>
  int32_t gather(const Question& question, int32_t first, const Keenest& ear, const Team& team) {
    const Graph& graph = question.graph;
    const int32_t sources = static_cast<int32_t>(question.audience.mask.sources);
    const bool is_any_shut = std::any_of(graph.shut.data, graph.shut.data + graph.shut.size, [](float w) { return w > 0; });
    const Job job = {question, ear, is_any_shut || question.audience.wants_all_pairs() ? graph.ways : 1};
    const int64_t runs_at_once = std::max(kRoom / (kSourcesPerRun * graph.corners.size * job.ways), team.size());
    reaches.reserve(sources);
    int64_t runs = 0, count = 0;
    while (first < sources && count < kRoom) {
      const int64_t taken = std::min<int64_t>(runs_at_once * kSourcesPerRun, sources - first);
      runs_.resize(std::max<size_t>(runs_.size(), runs + divide_up(taken, kSourcesPerRun)));
      team.for_runs(taken, kSourcesPerRun, [&](int64_t begin, int64_t end) {
        const Borrowed<Spreader> spreader;
        std::vector<Arrival>& run = runs_[runs + begin / kSourcesPerRun];
        run.clear();
        for (int32_t row = first + begin; row < first + end; ++row) {
          const bool spreads = question.spreads(row);
          const bool is_bounded = spreads && !question.audience.wants_all_pairs();
          reaches[row] = is_bounded ? Reach::of<Law>(question.sources, row, ear) : spreads ? Reach::endless() : Reach{};
          if (spreads) {
            spreader->run(job, row, reaches[row], run);
          }
        }
      });
      for (int32_t row = first; row < first + taken; ++row) {
        include(reaches[row], runs == 0 && row == first);
      }
      for (const int64_t end = runs + divide_up(taken, kSourcesPerRun); runs < end; ++runs) {
        count += runs_[runs].size();
      }
      first += taken;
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

  struct Job {
    const Question& question;
    const Keenest& ear;
    int ways;
  };

  class Spreader {
   public:
    void run(const Job& job, int32_t row, const Reach& reach, std::vector<Arrival>& found) {
      const Graph& graph = job.question.graph;
      const auto keep = [&](int32_t corner, const Path& path) {
        if (paths_[corner].detour == kInfinity) {
          reached_.push_back(corner);
        }
        if (!paths_[corner].is_waiting) {
          waiting_.push_back(corner);
        }
        paths_[corner] = path;
      };
      for (int way = 0; way < job.ways; ++way) {
        clear(graph.corners.size);
        const Spread spread(job.question, row, reach, job.ear, way, paths_.data());
        for (int32_t turn = spread.view.turns.first; turn < spread.view.turns.stop; ++turn) {
          spread.see(turn, keep);
        }
        while (!waiting_.empty()) {
          leaving_.clear();
          std::swap(waiting_, leaving_);
          for (const int32_t corner : leaving_) {
            paths_[corner].is_waiting = false;
            spread.leave(corner, Path(paths_[corner]), keep);
          }
        }
        for (const int32_t corner : reached_) {
          list(job, spread, row, reach, way, corner, found);
        }
      }
    }

   private:
    void clear(size_t corners) {
      for (const int32_t corner : reached_) {
        paths_[corner] = {};
      }
      reached_.clear();
      waiting_.clear();
      paths_.resize(std::max(paths_.size(), corners));
    }

    void list(const Job& job, const Spread& spread, int32_t row, const Reach& reach, int way, int32_t number,
              std::vector<Arrival>& found) const {
      const Corner& corner = job.question.graph.corners.data[number];
      const Path& path = paths_[number];
      const Flat<float> offset = corner.from(job.question.place_of(row)), heading = spread.heading(corner, path);
      const float straight = norm(offset), length = straight + path.detour, side = cross(corner.away(), heading);
      // The way through doors is the shortest by a corner even where the line through them is open.
      const bool may_be_slack = spread.view.is_against_a_wall() ||
                                (path.previous == kNone && (way > 0 || job.question.has_slack_paths(job.ear)));
      if (path.previous == kNone && !may_be_slack && !corner.is_grazed_by(offset, straight)) {
        return;
      }
      const float scale = may_be_slack || abs(side) <= kGraze ? 0 : std::copysign(1 / norm(heading), side);
      found.push_back({length, reach.loss(length, path.detour), row, path.first, static_cast<uint16_t>(number),
                       path.detour, path.walls, {heading.z * scale, -heading.x * scale}, static_cast<uint8_t>(way),
                       path.is_shut});
    }

    std::vector<Path> paths_;
    std::vector<int32_t> reached_, waiting_, leaving_;
  };

  void include(const Reach& reach, bool is_first) {
    farthest = is_first ? Reach{} : farthest;
    for (float Reach::*bound : {&Reach::gain, &Reach::power, &Reach::floor, &Reach::carry, &Reach::longest}) {
      farthest.*bound = reach.*bound == reach.*bound ? max(farthest.*bound, reach.*bound) : kInfinity;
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
