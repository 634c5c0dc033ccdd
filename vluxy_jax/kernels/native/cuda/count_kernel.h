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
    WallIndex index;
    slice.reader(warp)(counts, segments, index);
    const Tracer tracer(index, memory);
    const int64_t first = int64_t{slice.number_in_world(warp)} * run_size, row = first + warp::lane();
    const bool has_row = warp::lane() < run_size && row < slice.call.rows;
    Floats found = 0.0f;
    for_each_lane({has_row && segments.ray(row).can_meet_walls()}, [&](int lane) {
      const float walls = tracer.count(segments.ray(first + lane), segments.target(first + lane));
      found = select(lane_numbers() == lane, walls, found);
    });
    if (has_row) {
      counts[row] = found.own;
    }
  }
};

}  // namespace vluxy
