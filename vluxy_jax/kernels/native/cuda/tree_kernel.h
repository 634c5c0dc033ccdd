// Builds one level of the tree of sources, with a warp for each block.
#pragma once

#include "cuda/launch.h"
#include "cuda/spots.h"

namespace vluxy {

template <class Law>
struct TreeKernel {
  using Memory = NoMemory;

  TreeLayout layout;
  int level;
  Slice slice = {};

  VLUXY_FN void run(uint32_t warp, Memory&) const {
    SourceBlock* leaves;
    NodeBlock* nodes;
    Sources sources;
    const int32_t* order;
    slice.reader(warp)(leaves, nodes, sources, order);
    const SourceTree tree(layout, leaves, nodes);
    const int64_t number = slice.number_in_world(warp), size = sources.position.size;
    if (level == 0) {
      const Ints rows = rows_from(order, number * kLanes, size);
      const Mask has_row = first_lanes(size - number * kLanes);
      tree.make_leaf<Law>(number, sources, spots_at(sources.position, sources.channels, rows, has_row));
    } else {
      tree.make_parent(level, number);
    }
  }
};

}  // namespace vluxy
