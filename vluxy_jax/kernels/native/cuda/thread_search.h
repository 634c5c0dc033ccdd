// What one GPU thread does. XLA has already sorted the listeners and built the tree of sources, on the device.
#pragma once

#include "calls.h"
#include "laws.h"
#include "thread_tracer.h"

namespace vluxy {

// The tree of xla/source_tree.py. The children of node n are 2n and 2n + 1, and its second half is the sources.
struct SourceHeap {
  enum Field { kLow = 0, kHigh = 3, kGain = 6, kPower, kFloor, kEnd, kTail, kFields };

  const float* nodes;
  Column<int32_t> lowest_row;
};

template <class Law>
class ThreadSearch {
 public:
  VLUXY_FN ThreadSearch(const World& world, const SourceHeap& heap, int64_t agent)
      : world_(world),
        heap_(heap),
        agent_(agent),
        at_(world.listeners.position[agent]),
        ear_{world.listeners.threshold[agent], world.listeners.range[agent]} {}

  VLUXY_FN void run() {
    for (int64_t place = 0; place < world_.results.k; ++place) {
      write(place, Hits::none());
    }
    if (world_.listeners.channels[agent_] != 0 && is_finite(at_[0]) && is_finite(at_[1]) && is_finite(at_[2])) {
      waiting_[depth_++] = 1;
    }
    // Finding a contender and tracing it are separate loops, so that the threads of a warp trace together.
    for (Hits hits; next_contender(hits);) {
      hits = behind_walls(hits);
      if (could_win(hits)) {
        insert(hits);
      }
    }
    for (int64_t place = 0; place < world_.results.k; ++place) {
      write(place, Hits{read(place).row, max(read(place).loudness, 0.0f), read(place).distance, read(place).walls});
    }
  }

 private:
  VLUXY_FN bool could_win(const Hits& hits) const {
    return hits.loudness >= 0 && Law::is_audible(ear_, hits.loudness, hits.distance) && outranks(hits, weakest_);
  }

  // A hit that none under the node outranks.
  VLUXY_FN Hits best_case(int64_t node) const {
    const float* fields = heap_.nodes + node * SourceHeap::kFields;
    float outside[3];
    for (int i = 0; i < 3; ++i) {
      outside[i] = max(max(fields[SourceHeap::kLow + i] - at_[i], at_[i] - fields[SourceHeap::kHigh + i]), 0.0f);
    }
    const float gap = length(outside[0], outside[1], outside[2]);
    float loudness = fields[SourceHeap::kGain];
    if constexpr (Law::kRollsOff) {
      loudness = envelope(gap, loudness, fields[SourceHeap::kPower], fields[SourceHeap::kFloor],
                          fields[SourceHeap::kEnd], fields[SourceHeap::kTail]);
    }
    return {heap_.lowest_row[node], loudness, gap, 0.0f};
  }

  // Walks on, the better child first, to a source that would be ranked if it had no walls.
  VLUXY_FN bool next_contender(Hits& hits) {
    const int64_t first_leaf = heap_.lowest_row.size / 2;
    while (depth_ > 0) {
      int32_t node = waiting_[--depth_];
      bool is_wanted = could_win(best_case(node));
      while (is_wanted && node < first_leaf) {
        const Hits left = best_case(2 * node), right = best_case(2 * node + 1);
        const bool goes_right = outranks(right, left);
        node = 2 * node + goes_right;
        if (could_win(goes_right ? left : right)) {
          waiting_[depth_++] = node ^ 1;
        }
        is_wanted = could_win(goes_right ? right : left);
      }
      if (is_wanted && in_open_air(heap_.lowest_row[node], hits) && could_win(hits)) {
        return true;
      }
    }
    return false;
  }

  // False if the listener does not attend to the source.
  VLUXY_FN bool in_open_air(int32_t row, Hits& hits) const {
    const Listeners& ears = world_.listeners;
    const Sources& sources = world_.sources;
    const float* to = sources.position[row];
    hits = {row, sources.gain[row], length(at_[0] - to[0], at_[1] - to[1], at_[2] - to[2]), 0.0f};
    if constexpr (Law::kRollsOff) {
      hits.loudness *= roll_off(hits.distance, sources.near[row], sources.far[row], sources.mode[row]);
    }
    const Attention attention = {ears.channels[agent_], ears.ignore[agent_], ears.focus[agent_], ears.first[agent_],
                                 ears.stop[agent_]};
    const bool is_allowed = world_.mask == nullptr || world_.mask[agent_ * sources.position.size + row] != 0;
    return is_allowed && attention.covers(sources.channels[row], sources.owner[row], row);
  }

  VLUXY_FN Hits behind_walls(Hits hits) const {
    const Listeners& ears = world_.listeners;
    const float occlusion = ears.occlusion[agent_];
    const Ray ray = {{at_[0], at_[1], at_[2]},
                     hits.distance,
                     hits.distance - ears.margin[agent_],
                     ears.limit[agent_],
                     ears.body[agent_]};
    if (occlusion < 1 && ray.limit > 0 && ray.counted > 0) {
      const float* to = world_.sources.position[hits.row];
      hits.walls = ThreadTracer(world_.walls).count(ray, {{to[0], to[1], to[2]}, world_.sources.part[hits.row]});
      hits.loudness *= muffle(occlusion, hits.walls);
    }
    return hits;
  }

  // The ranking lives in the results, so a thread needs no memory of its own for any k.
  VLUXY_FN void insert(const Hits& hits) {
    int64_t place = world_.results.k - 1;
    for (; place > 0 && outranks(hits, read(place - 1)); --place) {
      write(place, read(place - 1));
    }
    write(place, hits);
    weakest_ = read(world_.results.k - 1);
  }

  VLUXY_FN Hits read(int64_t place) const {
    const Results& results = world_.results;
    const int64_t at = agent_ * results.k + place;
    return {results.row[at], results.loudness[at], results.distance[at], results.walls[at]};
  }

  VLUXY_FN void write(int64_t place, const Hits& hits) const {
    const Results& results = world_.results;
    const int64_t at = agent_ * results.k + place;
    results.row[at] = hits.row;
    results.loudness[at] = hits.loudness;
    results.distance[at] = hits.distance;
    results.walls[at] = hits.walls;
  }

  const World& world_;
  const SourceHeap& heap_;
  const int64_t agent_;
  const float* const at_;
  const Ear ear_;
  Hits weakest_ = Hits::none();
  int32_t waiting_[32];
  int depth_ = 0;
};

template <class Law>
struct SearchThreads {
  SearchCall call;

  VLUXY_FN int64_t size() const { return call.batch.worlds * call.listeners; }

  VLUXY_FN void run(int64_t thread) const {
    const int32_t* order;
    SourceHeap heap;
    const World world = call.world(thread / call.listeners, order, heap.nodes, heap.lowest_row);
    ThreadSearch<Law>(world, heap, order[thread % call.listeners]).run();
  }
};

struct CountThreads {
  CountCall call;

  VLUXY_FN int64_t size() const { return call.batch.worlds * call.rows; }

  VLUXY_FN void run(int64_t thread) const {
    Segments segments;
    WallIndex index;
    call.world(thread / call.rows, segments, index);
    const ThreadTracer tracer(index);
    call.result[thread] = segments.count(thread % call.rows, tracer);
  }
};

}  // namespace vluxy
