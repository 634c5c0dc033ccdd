// The paths that could matter to some listeners in one cell, by source and way, with the loudest first.
#pragma once

#include <optional>

#include "cpu/arrivals.h"

namespace vluxy::corners {

class Offers {
 public:
  // A source at a corner.
  struct Offer {
    const Arrival* arrival;
    Range windows;  // If there are none, the listener is alone, and its leg is known to be open.
    Doors<float> leg_doors;
    int32_t next;
  };

  // The offers of one source by one way. Only the shortest counts, even if another has fewer doors.
  struct Group {
    float loudest;
    int32_t source, way, first;
  };

  void list_for_cell(const Question& question, const Arrivals& arrivals, int32_t cell, const Ears& ears,
                     const Keenest& keenest) {
    const Graph& graph = question.graph;
    start(question, keenest);
    for (auto [first, stop] = graph.windows_of(cell); first < stop;) {
      const Window& window = graph.windows.data[first];
      if (!arrivals.farthest.matters(graph.distance_of(window), 1.0f, ears.level)) {
        break;
      }
      Range windows = {first, first + 1};
      while (windows.stop < stop && graph.windows.data[windows.stop].corner == window.corner) {
        ++windows.stop;
      }
      first = windows.stop;
      list(question, arrivals, graph.corner_of(window), ears, true, [&](const Arrival& arrival, float loudest) {
        add(question, {&arrival, windows, {}, kNone}, loudest, has_shut_door(graph, arrival, windows));
      });
    }
    finish();
  }

  void list_for_one(const Question& question, const Arrivals& arrivals, const Viewpoint& view, const Ears& ears,
                    const Keenest& keenest) {
    start(question, keenest);
    for (int32_t turn = view.turns.first; turn < view.turns.stop; ++turn) {
      std::optional<Leg<float>> leg;
      if (!view.repeats(turn)) {
        list(question, arrivals, view.corner(turn), ears, false, [&](const Arrival& arrival, float loudest) {
          if ((leg ? *leg : leg.emplace(view.leg(turn))).is_open(arrival.way)) {
            add(question, {&arrival, {0, 0}, leg->doors, kNone}, loudest, leg->doors.are_any());
          }
        });
      }
    }
    finish();
  }

  std::vector<Offer> offers;
  std::vector<Group> groups;

 private:
  void start(const Question& question, const Keenest& keenest) {
    keenest_ = keenest;
    for (const Group& group : groups) {
      group_of_[2 * group.source + group.way] = kNone;
    }
    group_of_.resize(std::max<size_t>(group_of_.size(), 2 * question.audience.mask.sources), kNone);
    offers.clear();
    groups.clear();
  }

  template <class Take>
  void list(const Question& question, const Arrivals& arrivals, int32_t number, const Ears& ears, bool is_taut,
            const Take& take) const {
    const Corner& corner = question.graph.corners.data[number];
    const Flat<float> low = corner.to(ears.low), high = corner.to(ears.high);
    const float near = norm(Flat<float>{max(max(low.x, -high.x), 0.0f), max(max(low.z, -high.z), 0.0f)});
    const float levels[] = {ears.level, keenest_.needed(1, ears.level)};
    for (const Arrival* arrival = arrivals.begin(number); arrival != arrivals.end(number); ++arrival) {
      const Reach& reach = arrivals.reaches[arrival->source];
      const float length = arrival->length + near;
      if (!reach.matters(length, arrival->loss, levels[arrival->way])) {
        continue;
      }
      const Flat<float>& out = arrival->outward;
      const float slack = min(out.x * low.x, out.x * high.x) + min(out.z * low.z, out.z * high.z);
      if (is_taut && slack > kGraze + 1e-6f * near) {
        continue;
      }
      const Flat<float> source = question.place_of(arrival->source);
      const float farthest = norm(Flat<float>{max(source.x - ears.low.x, ears.high.x - source.x),
                                              max(source.z - ears.low.z, ears.high.z - source.z)});
      const float loss = reach.loss(length, max(length * (1 - 1e-6f) - farthest, arrival->detour));
      if (reach.matters(length, loss, levels[arrival->way])) {
        take(*arrival, reach.loudest(length, loss));
      }
    }
  }

  static bool has_shut_door(const Graph& graph, const Arrival& arrival, const Range& windows) {
    bool is_shut = false;
    for (int32_t place = windows.first; arrival.way > 0 && place < windows.stop; ++place) {
      graph.for_each_shut_door(graph.window_doors[place], [&](const Edge&, Doors<float>, bool) { is_shut = true; });
    }
    return is_shut;
  }

  void add(const Question& question, Offer offer, float loudest, bool leg_may_meet_a_door) {
    const Arrival& arrival = *offer.arrival;
    int32_t& place = group_of_[2 * arrival.source + arrival.way];
    if (place == kNone) {
      groups.push_back({-1, arrival.source, arrival.way, kNone});
      place = static_cast<int32_t>(groups.size()) - 1;
    }
    Group& group = groups[place];
    if (question.audience.wants_all_pairs()) {
      group.loudest = kInfinity;
    } else if (arrival.way == 0) {
      group.loudest = max(loudest, group.loudest);
    } else if (arrival.doors.are_any() || leg_may_meet_a_door) {
      group.loudest = max(min(loudest, 1e38f) * keenest_.through_a_door, group.loudest);
    }
    offer.next = group.first;
    offers.push_back(offer);
    group.first = static_cast<int32_t>(offers.size()) - 1;
  }

  void finish() {
    std::sort(groups.begin(), groups.end(), [](const Group& a, const Group& b) { return a.loudest > b.loudest; });
  }

  Keenest keenest_;
  std::vector<int32_t> group_of_;  // by source and way
};

}  // namespace vluxy::corners
