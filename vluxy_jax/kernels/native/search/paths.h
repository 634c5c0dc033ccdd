// How a source reaches a listener, as in kernels/paths.py.
#pragma once

#include "search/laws.h"

namespace vluxy {

// How sources arrive from a `distance` with nothing in the way.
template <class Law, class Sources, class Read>
VLUXY_FN Hits in_open_air(const Sources& sources, Read read, Floats distance) {
  return {read(sources.row), Law::open_air(sources, read, distance), distance, 0.0f};
}

// How they arrive through `walls`, given how they would in open air, less any losses.
VLUXY_FN Hits arrive(const Hits& clear, Floats occlusion, Floats walls) {
  return {clear.row, clear.loudness * muffle(occlusion, walls), clear.distance, walls};
}

}  // namespace vluxy
