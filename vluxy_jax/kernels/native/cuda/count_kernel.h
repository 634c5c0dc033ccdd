// A warp counts the walls on a run of segments, one after another.
#pragma once

#include "cuda/launch.h"
#include "cuda/tracer.h"

namespace vluxy {

struct CountKernel {
  using Memory = WallWalk::Memory;

  int run_size;
  Slice slice = {};

  VLUXY_FN void run(uint32_t warp, Memory& memory) const {
    float* counts;
    Segments segments;
    auto reader = slice.reader(warp);
    reader(counts, segments);
    const int64_t first = int64_t{slice.number_in_world(warp)} * run_size, row = first + warp::lane();
    const bool has_row = warp::lane() < run_size && row < slice.call.rows;
    WallSum found;
    for (int i = 0; i < slice.call.indexes; ++i) {
      const WallIndex index = reader.walls(i);
      const Margin margin = index.layout->margin;
      for_each_lane({has_row && segments.ray(row, margin).can_meet_walls()}, [&](int lane) {
        const Ray ray = segments.ray(first + lane, margin);
        found.add(lane_numbers() == lane, Tracer<>(index, memory).count(ray, segments.target(first + lane)));
      });
    }
    if (has_row) {
      counts[row] = Weight{found.coarse.own, found.fine.own}.up_to(segments.limit[row]);
    }
  }
};

}  // namespace vluxy
