// A warp finds the paths from one source, by one way, to every corner.
#pragma once

#include "cuda/shared_question.h"

namespace vluxy::corners {

template <class Law>
struct SpreadKernel {
  using Memory = SharedQuestion;

  Form form;
  Range batch;  // of sources
  Slice slice = {};

  VLUXY_FN void run(uint32_t warp, Memory& memory) const {
    const Question& question = memory.read(slice, form, warp);
    const Keenest* ear = memory.ear;
    const int32_t count = static_cast<int32_t>(question.graph.corners.size), number = slice.number_in_world(warp);
    const int32_t row = batch.first + number / form.ways, way = number % form.ways;
    Path* paths = memory.paths + int64_t{number} * count;
    for (int32_t corner = warp::lane(); corner < count; corner += kLanes) {
      paths[corner] = {};
    }
    if (!question.spreads(row)) {
      return;
    }
    const Reach reach =
        question.audience.wants_all_pairs() ? Reach::endless() : Reach::of<Law>(question.sources, row, *ear);
    const Spread spread(question, row, reach, *ear, paths);
    // A corner's links all lead to different corners, so no two lanes have different paths for one.
    bool is_any_waiting = false;
    const auto keep = [&](int32_t corner, const Path& path) {
      paths[corner] = path;
      is_any_waiting = true;
    };
    warp::sync();
    spread.look(warp::lane(), kLanes, [&](int32_t corner, const Path& path) {
      if (spread.allows(way, corner, path)) {
        keep(corner, path);
      }
    });
    while (any({is_any_waiting})) {
      is_any_waiting = false;
      for (int32_t first = 0; first < count; first += kLanes) {
        warp::sync();
        for_each_lane({first + warp::lane() < count && paths[first + warp::lane()].is_waiting}, [&](int lane) {
          const Path path = paths[first + lane];
          warp::sync();
          if (warp::lane() == 0) {
            paths[first + lane].is_waiting = false;
          }
          spread.leave(way, first + lane, path, keep);
          warp::sync();
        });
      }
    }
  }
};

}  // namespace vluxy::corners
