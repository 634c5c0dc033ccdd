// One world's tick: sort the listeners into tiles, build the tree of sources, and search a group of tiles at a time.
#pragma once

#include "cpu/group_search.h"
#include "cpu/small_search.h"

namespace vluxy {

// What a thread searches with.
struct Searches {
  GroupSearch group;
  SmallSearch small;
};

inline void simplify(Listeners& listeners) {
  for (auto* column : {&listeners.channels, &listeners.body, &listeners.ignore, &listeners.focus}) {
    simplify(*column);
  }
}

inline void simplify(Sources& sources) {
  for (auto* column : {&sources.channels, &sources.owner, &sources.part}) {
    simplify(*column);
  }
}

// An ear that hears all that any of the listeners does.
inline Ear keenest_ear(const Listeners& listeners) {
  Ear ear = {kInfinity, 0.0f};
  for (int64_t first = 0; first < listeners.threshold.size; first += kLanes) {
    ear.threshold = min(ear.threshold, run_at(listeners.threshold, first));
  }
  for (int64_t first = 0; first < listeners.range.size; first += kLanes) {
    ear.range = max(ear.range, run_at(listeners.range, first));
  }
  return {lowest(ear.threshold), highest(ear.range)};
}

// `searches` is for the calling thread, and is used when the team is that thread alone.
template <class Law>
void search_world(World& world, Sources& sources, SortedWorld& sorted, Searches& searches, const Team& team) {
  sorted.sources = &sources;
  sorted.has_owners = false;
  if (world.listeners.position.size > GroupSearch::kTiles * kLanes) {
    simplify(world.listeners);
    simplify(sources);
    sorted.has_owners = world.listeners.focus.size > 1 || world.listeners.focus[0] >= 0;
    if (sorted.has_owners) {
      sorted.owners.build(sources);
    }
  }
  sorted.listeners.sort(world.listeners.position, world.listeners.channels, team);
  sorted.build_tree<Law>(sources, team);
  const int64_t listeners = world.listeners.position.size;
  sorted.outcomes.prepare(listeners, world.results.k, sorted.listeners.size() == listeners);
  if (SmallSearch::suits(world, sources, sorted.walls[0])) {
    searches.small.run<Law>(world, sorted);
  } else {
    const Ear keenest = keenest_ear(world.listeners);
    team.for_runs(blocks_for(sorted.listeners.size()), GroupSearch::kTiles, [&](int64_t begin, int64_t end) {
      if (team.size() == 1) {
        searches.group.run<Law>(world, sorted, keenest, begin, end);
      } else {
        Borrowed<Searches>()->group.run<Law>(world, sorted, keenest, begin, end);
      }
    });
  }
  sorted.outcomes.publish(world.results, team);
}

}  // namespace vluxy
