// A 16-way tree of sources, built each tick. Its nodes bound how loud and how near anything under them can be.
#pragma once

#include "spatial_sort.h"

namespace vluxy {

struct SourceBlock {
  Row<float> x, y, z, gain;
  Row<int32_t> row, channels, owner, part;  // an unused lane has no channels
  Row<float> near, far;
  Row<int32_t> mode;

  Target target(int lane) const { return {{x[lane], y[lane], z[lane]}, part[lane]}; }
};

// Sixteen nodes: their boxes, and what `envelope` needs.
struct NodeBlock {
  Row<float> low[3], high[3];
  Row<float> gain, power, floor, end, tail;
  Row<int32_t> row;  // the lowest; negative in an unused lane
};

// Reads all sixteen lanes of a block's rows.
struct AllLanes {
  template <class Value>
  LanesOf<Value> operator()(const Row<Value>& row) const {
    return row.all();
  }
};

// Reads one lane of a block's rows into every lane.
struct OneLane {
  int lane;

  template <class Value>
  LanesOf<Value> operator()(const Row<Value>& row) const {
    return row[lane];
  }
};

template <class Law, class Read>
Floats open_air(const SourceBlock& sources, Read read, Floats distance) {
  if constexpr (Law::kRollsOff) {
    return read(sources.gain) * roll_off(distance, read(sources.near), read(sources.far), read(sources.mode));
  }
  return read(sources.gain);
}

// A hit that nothing in the sources outranks for any listener in `listeners`.
template <class Law, class Read>
Hits best_case(const SourceBlock& sources, Read read, const Boxes& listeners) {
  const Points at = {{read(sources.x), read(sources.y), read(sources.z)}};
  const Floats gap = gap_between({at, at}, listeners);
  return {read(sources.row), open_air<Law>(sources, read, gap), gap, 0.0f};
}

template <class Law, class Read>
Hits best_case(const NodeBlock& nodes, Read read, const Boxes& listeners) {
  const Points low = {{read(nodes.low[0]), read(nodes.low[1]), read(nodes.low[2])}};
  const Points high = {{read(nodes.high[0]), read(nodes.high[1]), read(nodes.high[2])}};
  const Floats gap = gap_between({low, high}, listeners);
  Floats loudness = read(nodes.gain);
  if constexpr (Law::kRollsOff) {
    loudness = envelope(gap, loudness, read(nodes.power), read(nodes.floor), read(nodes.end), read(nodes.tail));
  }
  return {read(nodes.row), loudness, gap, 0.0f};
}

// The most by which remoteness lowers a `promise`.
constexpr float kDiscount = 1 / 128.0f;

// A key that is higher for the louder, then for the nearer, on a `scale` of distance. One number cannot say that
// exactly, but the order in which sources are tried affects only speed. As a float it is about the loudness.
inline Ints promise(const Hits& hits, Floats scale) {
  const Floats remoteness = min(hits.distance / (hits.distance + scale), 1.0f);
  return bits_of(abs((hits.loudness + 1e-30f) * mul_add(remoteness, -kDiscount, 1.0f)));
}

inline Mask used_lanes(const SourceBlock& sources) { return !(sources.channels.all() == 0); }
inline Mask used_lanes(const NodeBlock& nodes) { return -1 < nodes.row.all(); }

// Level 0 is the blocks of sources. Lane i of block b at a higher level stands for block 16 b + i of the one below.
class SourceTree {
 public:
  template <class Law>
  void build(const Sources& sources, const Team& team) {
    sort_.sort(sources.position, sources.channels, team);
    top_ = 0;
    blocks_[0] = static_cast<int>(blocks_for(sort_.size()));
    int nodes = 0;
    for (; blocks_[top_] > kMostTopBlocks; ++top_) {
      first_node_[top_ + 1] = nodes;
      blocks_[top_ + 1] = static_cast<int>(blocks_for(blocks_[top_]));
      nodes += blocks_[top_ + 1];
    }
    sources_.reserve(blocks_[0]);
    nodes_.reserve(nodes);
    for (int level = 1; level <= top_; ++level) {
      NodeBlock& last = nodes_[first_node_[level] + blocks_[level] - 1];
      last = {};
      last.row = Ints(-1);
    }
    team.for_runs(blocks_[0], kBlocksPerRun, [&](int64_t begin, int64_t end) {
      for (int64_t number = begin; number < end; ++number) {
        sources_[number] = collect<Law>(sources, sort_.block(number));
        if (top_ > 0) {
          summarize(as_nodes<Law>(sources_[number]), 1, number);
        }
      }
    });
    for (int level = 1; level < top_; ++level) {
      for (int number = 0; number < blocks_[level]; ++number) {
        summarize(this->nodes(level, number), level + 1, number);
      }
    }
  }

  // Whether several whole leaves would fit in the box.
  bool has_many_within(const Box& box) const {
    int budget = kMostLeavesWithin;
    for (int number = 0; top_ > 0 && number < blocks_[top_]; ++number) {
      count_leaves_within(box, top_, number, budget);
    }
    return budget < 0;
  }

  int size() const { return static_cast<int>(sort_.size()); }
  int top() const { return top_; }
  int blocks(int level) const { return blocks_[level]; }
  const SourceBlock& sources(int64_t number) const { return sources_[number]; }
  const NodeBlock& nodes(int level, int64_t number) const { return nodes_[first_node_[level] + number]; }

 private:
  static constexpr int kMostTopBlocks = 4;
  static constexpr int kMostLevels = 9;
  static constexpr int kBlocksPerRun = 256;
  static constexpr int kMostLeavesWithin = 3;

  void count_leaves_within(const Box& box, int level, int number, int& budget) const {
    const NodeBlock& block = nodes(level, number);
    const float widest = box.widest();
    Mask overlaps = used_lanes(block), smaller = overlaps;
    for (int i = 0; i < 3; ++i) {
      overlaps = overlaps & (block.low[i].all() <= box.high[i] + widest / 16) &
                 (box.low[i] - widest / 16 <= block.high[i].all());
      smaller = smaller & (block.high[i].all() - block.low[i].all() < 0.7f * widest);
    }
    if (level == 1) {
      budget -= count_of(overlaps & smaller);
      return;
    }
    for_each_lane(overlaps, [&](int lane) {
      if (budget >= 0) {
        count_leaves_within(box, level - 1, number * kLanes + lane, budget);
      }
    });
  }

  template <class Law>
  static SourceBlock collect(const Sources& sources, const SpotBlock& spots) {
    SourceBlock block;
    block.x = spots.position.axis[0];
    block.y = spots.position.axis[1];
    block.z = spots.position.axis[2];
    block.gain = gather(sources.gain, spots.row);
    block.row = spots.row;
    block.channels = select(spots.lanes, gather(sources.channels, spots.row), 0);
    block.owner = gather(sources.owner, spots.row);
    block.part = gather(sources.part, spots.row);
    block.near = gather(sources.near, spots.row);
    block.far = gather(sources.far, spots.row);
    block.mode = gather(sources.mode, spots.row);
    return block;
  }

  // Each source as a node of its own.
  template <class Law>
  static NodeBlock as_nodes(const SourceBlock& sources) {
    const Floats gain = sources.gain.all(), zero = 0.0f;
    NodeBlock nodes = {{sources.x, sources.y, sources.z},
                       {sources.x, sources.y, sources.z},
                       gain,
                       zero,
                       zero,
                       zero,
                       zero,
                       sources.row};
    if constexpr (Law::kRollsOff) {
      const Floats near = sources.near.all(), far = sources.far.all();
      const Ints mode = sources.mode.all();
      // The distance at which distance * loudness peaks.
      const Floats peak = max(near, far * select(mode == kLinear, 0.5f, select(mode == kLinearSquare, 1 / 3.0f, zero)));
      nodes.power = peak * roll_off(peak, near, far, mode) * 1.00001f * gain;
      nodes.floor = gain * roll_off(kInfinity, near, far, mode);
      nodes.end = select(fades_out(mode), far, zero);
      nodes.tail = select(fades_out(mode), zero, nodes.power.all());
    }
    return nodes;
  }

  // Makes node `number` of `level` stand for a block.
  void summarize(const NodeBlock& children, int level, int64_t number) {
    NodeBlock& parent = nodes_[first_node_[level] + number / kLanes];
    const int lane = number % kLanes;
    const Mask used = used_lanes(children);
    const auto most = [&](const Row<float>& row) { return highest(select(used, row.all(), -kInfinity)); };
    for (int i = 0; i < 3; ++i) {
      parent.low[i][lane] = lowest(select(used, children.low[i].all(), kInfinity));
      parent.high[i][lane] = most(children.high[i]);
    }
    parent.gain[lane] = most(children.gain);
    parent.power[lane] = most(children.power);
    parent.floor[lane] = most(children.floor);
    parent.end[lane] = most(children.end);
    parent.tail[lane] = most(children.tail);
    parent.row[lane] = lowest(select(used, children.row.all(), INT32_MAX));
  }

  SpatialSort sort_;
  Scratch<SourceBlock> sources_;
  Scratch<NodeBlock> nodes_;
  int top_ = 0;
  int blocks_[kMostLevels] = {};
  int first_node_[kMostLevels] = {};
};

}  // namespace vluxy
