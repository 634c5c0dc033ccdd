// A tree of sources, built each tick, in which a node has a child for each lane. Level 0 is the blocks of sources.
// Lane i of block b at a higher level stands for block `kLanes * b + i` of the level below.
#pragma once

#include "call/views.h"
#include "search/source_blocks.h"

namespace vluxy {

// The shape of the tree, which depends on the number of sources alone.
struct TreeLayout {
  static constexpr int kMostTopBlocks = 4;
  static constexpr int kMostLevels = 9;

  int top = 0;
  int blocks[kMostLevels] = {};
  int first_node[kMostLevels] = {};
  int node_blocks = 0;

  explicit TreeLayout(int64_t sources = 0) {
    for (blocks[0] = static_cast<int>(blocks_for(sources)); blocks[top] > kMostTopBlocks; ++top) {
      first_node[top + 1] = node_blocks;
      blocks[top + 1] = static_cast<int>(blocks_for(blocks[top]));
      node_blocks += blocks[top + 1];
    }
  }
};

// Where a block of the tree, or of a shortlist, is.
struct BlockRef {
  const void* block;
  int level;
  int number;
};

// A run of a list of rows, in which neighbours are neighbours in space.
struct SpotBlock {
  Points position;
  Ints row;    // in range, even where the lane is not used
  Mask lanes;  // those that are live
};

// Reads the sources in some rows. An unused lane gets zeros, and so no channels.
VLUXY_FN void fill(SourceBlock& block, const Sources& sources, const SpotBlock& spots) {
  block.x = spots.position.axis[0];
  block.y = spots.position.axis[1];
  block.z = spots.position.axis[2];
  block.row = spots.row;
#define VLUXY_GATHER(Value, name) block.name = select(spots.lanes, gather(sources.name, spots.row), Value{});
  VLUXY_SOURCE_COLUMNS(VLUXY_GATHER)
#undef VLUXY_GATHER
}

class SourceTree {
 public:
  SourceTree() = default;
  VLUXY_FN SourceTree(const TreeLayout& layout, SourceBlock* sources, NodeBlock* nodes)
      : layout_(&layout), sources_(sources), nodes_(nodes) {}

  VLUXY_FN int top() const { return layout_->top; }
  VLUXY_FN int blocks(int level) const { return layout_->blocks[level]; }
  VLUXY_FN const SourceBlock& sources(int64_t number) const { return sources_[number]; }
  VLUXY_FN const NodeBlock& nodes(int level, int64_t number) const { return node_block(level, number); }

  // Makes a block of sources, and the node above it.
  template <class Law>
  VLUXY_FN void make_leaf(int64_t number, const Sources& sources, const SpotBlock& spots) const {
    SourceBlock& block = sources_[number];
    fill(block, sources, spots);
    if (top() > 0) {
      summarize(as_nodes<Law>(block), 1, number);
    }
  }

  // Makes the node above a block of nodes.
  VLUXY_FN void make_parent(int level, int64_t number) const {
    const NodeBlock& block = nodes(level, number);
    const auto points = [](const Row<float>* rows) { return Points{{rows[0].all(), rows[1].all(), rows[2].all()}}; };
    summarize(
        {{points(block.low), points(block.high)}, block.envelope(AllLanes{}), block.row.all(), block.channels.all()},
        level + 1, number);
  }

  // The channels on which anything plays.
  VLUXY_FN int32_t channels() const {
    Ints found = 0;
    for (int number = 0; number < blocks(top()); ++number) {
      found = found | (top() == 0 ? sources(number).channels : nodes(top(), number).channels).all();
    }
    return bits_in_any(found, first_lanes(kLanes));
  }

  // Whether more than `most` whole leaves would fit in the box.
  VLUXY_FN bool has_many_within(const Box& box, int most) const {
    const float widest = box.widest();
    // Depth first, with no stack: on coming back to a block it tests it again, and passes over the lanes that are done.
    int level = top(), number = 0, done = 0;
    while (level > 0 && most >= 0 && number < blocks(level)) {
      const NodeBlock& block = nodes(level, number);
      Mask overlaps = used_lanes(block) & !first_lanes(done), smaller = overlaps;
      for (int i = 0; i < 3; ++i) {
        overlaps = overlaps & (block.low[i].all() <= box.high[i] + widest / 16) &
                   (box.low[i] - widest / 16 <= block.high[i].all());
        smaller = smaller & (block.high[i].all() - block.low[i].all() < 0.7f * widest);
      }
      if (level == 1) {
        most -= count_of(overlaps & smaller);
      } else if (any(overlaps)) {
        number = number * kLanes + first_of(overlaps);
        done = 0;
        --level;
        continue;
      }
      if (level == top()) {
        done = 0;
        ++number;
      } else {
        done = number % kLanes + 1;
        number /= kLanes;
        ++level;
      }
    }
    return most < 0;
  }

 private:
  // The fields of a `NodeBlock`.
  struct Nodes {
    Boxes boxes;
    Envelope envelope;
    Ints row, channels;
  };

  VLUXY_FN NodeBlock& node_block(int level, int64_t number) const {
    return nodes_[layout_->first_node[level] + number];
  }

  // Each source as a node of its own.
  template <class Law>
  static VLUXY_FN Nodes as_nodes(const SourceBlock& sources) {
    const Points at = {{sources.x.all(), sources.y.all(), sources.z.all()}};
    return {{at, at}, Law::envelope(sources, AllLanes{}), sources.row.all(), sources.channels.all()};
  }

  // Makes node `number` of `level` stand for its children. The last node of a level clears the lanes after it too.
  VLUXY_FN void summarize(const Nodes& children, int level, int64_t number) const {
    NodeBlock& parent = node_block(level, number / kLanes);
    const int lane = number % kLanes;
    const bool is_last = number == blocks(level - 1) - 1;
    const auto put = [&](auto& row, auto value, auto unused) {
      row[lane] = value;
      for (int after = lane + 1; is_last && after < kLanes; ++after) {
        row[after] = unused;
      }
    };
    const Mask used = !(children.channels == 0);
    const auto most = [&](Floats values) { return highest(select(used, values, -kInfinity)); };
    const Box box = children.boxes.merged(used);
    for (int i = 0; i < 3; ++i) {
      put(parent.low[i], box.low[i], 0.0f);
      put(parent.high[i], box.high[i], 0.0f);
    }
    put(parent.gain, most(children.envelope.gain), 0.0f);
    put(parent.power, most(children.envelope.power), 0.0f);
    put(parent.floor, most(children.envelope.floor), 0.0f);
    put(parent.end, most(children.envelope.end), 0.0f);
    put(parent.tail, most(children.envelope.tail), 0.0f);
    put(parent.row, any(used) ? lowest(select(used, children.row, INT32_MAX)) : -1, -1);
    put(parent.channels, bits_in_any(children.channels, used), 0);
  }

  const TreeLayout* layout_;
  SourceBlock* sources_;
  NodeBlock* nodes_;
};

}  // namespace vluxy
