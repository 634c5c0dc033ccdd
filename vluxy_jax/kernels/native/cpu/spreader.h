// Finds the corners at which one source arrives.
#pragma once

#include <vector>

#include "corners/spread.h"

namespace vluxy::corners {

struct Arrival {
  float length, loss;
  int32_t source;
  uint16_t first, corner;
  float detour;
  Doors<float> doors;
  // A listener's leg is taut only if it has no part along this, which is zero if the path may be slack.
  Flat<float> outward;
  int32_t way;
};

class Spreader {
 public:
  void run(const Question& question, int32_t row, const Reach& reach, const Keenest& ear, int ways,
           std::vector<Arrival>& arrivals) {
    paths_.resize(std::max<size_t>(paths_.size(), question.graph.corners.size));
    const Spread spread(question, row, reach, ear, paths_.data());
    seen_.clear();
    spread.look(0, 1, [&](int32_t, const Path& path) { seen_.push_back(path); });
    for (int way = 0; way < ways && reach.matters(0.0f, 1.0f, ear.needed(way, ear.level)); ++way) {
      find_paths(spread, way);
      // The way through doors is the shortest by a corner even where the line through them is open.
      const bool keeps_slack = way > 0 || question.has_slack_paths(ear);
      for (const int32_t number : reached_) {
        const Corner& corner = question.graph.corners.data[number];
        const Path& path = paths_[number];
        const Flat<float> offset = corner.from(question.place_of(row)), heading = spread.heading(corner, path);
        const float straight = norm(offset), length = straight + path.detour, side = cross(corner.away(), heading);
        const bool may_be_slack = spread.starts_against_a_wall() || (!path.has_bent() && keeps_slack);
        const float loss = reach.loss(length, path.detour);
        if ((may_be_slack || path.has_bent() || corner.is_grazed_by(offset, straight)) &&
            reach.matters(length, loss, ear.needed(way, ear.level))) {
          const float scale = may_be_slack || abs(side) <= kGraze ? 0 : std::copysign(1 / norm(heading), side);
          arrivals.push_back({length,
                              loss,
                              row,
                              path.first,
                              static_cast<uint16_t>(number),
                              path.detour,
                              path.doors(),
                              {heading.z * scale, -heading.x * scale},
                              way});
        }
      }
    }
  }

 private:
  // Corners are left in the order in which they were reached. A path is seldom bettered, so a heap would not pay.
  void find_paths(const Spread& spread, int way) {
    for (const int32_t corner : reached_) {
      paths_[corner] = {};
    }
    reached_.clear();
    waiting_.clear();
    const auto keep = [&](int32_t corner, const Path& path) {
      if (paths_[corner].detour == kInfinity) {
        reached_.push_back(corner);
      }
      if (!paths_[corner].is_waiting) {
        waiting_.push_back(corner);
      }
      paths_[corner] = path;
    };
    for (const Path& path : seen_) {
      if (spread.allows(way, path.first, path)) {
        keep(path.first, path);
      }
    }
    while (!waiting_.empty()) {
      leaving_.clear();
      std::swap(waiting_, leaving_);
      for (const int32_t corner : leaving_) {
        paths_[corner].is_waiting = false;
        spread.leave(way, corner, Path(paths_[corner]), keep);
      }
    }
  }

  std::vector<Path> paths_, seen_;
  std::vector<int32_t> reached_, waiting_, leaving_;
};

}  // namespace vluxy::corners
