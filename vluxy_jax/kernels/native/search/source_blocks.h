// Sources and the nodes above them, a lane each, and bounds on how loud and how near they can be.
#pragma once

#include "call/columns.h"
#include "search/bounds.h"
#include "search/paths.h"

namespace vluxy {

struct SourceBlock {
  Row<float> x, y, z;
  Row<int32_t> row;
#define VLUXY_ROW(Value, name) Row<Value> name;
  VLUXY_SOURCE_COLUMNS(VLUXY_ROW)  // An unused lane has no channels.
#undef VLUXY_ROW

  VLUXY_FN Target target(int lane) const { return {{x[lane], y[lane], z[lane]}, part[lane]}; }
};

// Nodes of the tree: their boxes, and their envelopes.
struct NodeBlock {
  Row<float> low[3], high[3];
  Row<float> gain, power, floor, end, tail;
  Row<int32_t> row;       // the lowest; negative in an unused lane
  Row<int32_t> channels;  // those of any source below; none in an unused lane

  template <class Read>
  VLUXY_FN Envelope envelope(Read read) const {
    return {read(gain), read(power), read(floor), read(end), read(tail)};
  }
};

// Reads all the lanes of a block's rows.
struct AllLanes {
  template <class Value>
  VLUXY_FN LanesOf<Value> operator()(const Row<Value>& row) const {
    return row.all();
  }
};

// Reads one lane of a block's rows into every lane.
struct OneLane {
  int lane;

  template <class Value>
  VLUXY_FN LanesOf<Value> operator()(const Row<Value>& row) const {
    return row[lane];
  }
};

// A hit that nothing in the sources outranks for any listener in `listeners`.
template <class Law, class Read>
VLUXY_FN Hits best_case(const SourceBlock& sources, Read read, const Boxes& listeners) {
  const Points at = {{read(sources.x), read(sources.y), read(sources.z)}};
  return in_open_air<Law>(sources, read, gap_between({at, at}, listeners));
}

template <class Law, class Read>
VLUXY_FN Hits best_case(const NodeBlock& nodes, Read read, const Boxes& listeners) {
  const Points low = {{read(nodes.low[0]), read(nodes.low[1]), read(nodes.low[2])}};
  const Points high = {{read(nodes.high[0]), read(nodes.high[1]), read(nodes.high[2])}};
  const Floats gap = gap_between({low, high}, listeners);
  return {read(nodes.row), Law::loudest_at(nodes.envelope(read), gap), gap, 0.0f};
}

// The most by which remoteness lowers a `promise`, and what is added to its loudness so that silence has one too.
constexpr float kDiscount = 1 / 128.0f;
constexpr float kFaintest = 1e-30f;

// A key that is higher for the louder, then for the nearer, on a `scale` of distance. One number cannot say that
// exactly, but the order in which sources are tried affects only speed. As a float it is about the loudness.
VLUXY_FN Ints promise(const Hits& hits, Floats scale) {
  const Floats remoteness = min(hits.distance / (hits.distance + scale), 1.0f);
  return bits_of(abs((hits.loudness + kFaintest) * mul_add(remoteness, -kDiscount, 1.0f)));
}

// The lane rides in the lowest bits of a candidate's key, so that the highest key says where it is.
constexpr int32_t kGone = 0;

VLUXY_FN Ints keys_of(const Hits& best, Floats scale, Mask lanes) {
  return select(lanes, (promise(best, scale) | (kLanes - 1)) ^ lane_numbers(), kGone);
}

// Nothing with this key is louder.
VLUXY_FN Floats loudest_with(Ints keys) { return from_bits(keys) * (1 + 2 * kDiscount); }

VLUXY_FN int lane_in(int32_t key) { return ~key & (kLanes - 1); }

// A distance that is typical of some listeners, as the `scale` of their candidates' keys.
VLUXY_FN float scale_of(const Box& box) { return box.extent(0) + box.extent(1) + box.extent(2) + 1e-3f; }

// The lanes of a block of sources or nodes that have any of some channels. By default, all those that are used.
template <class Block>
VLUXY_FN Mask used_lanes(const Block& block, int32_t channels = -1) {
  return !((block.channels.all() & channels) == 0);
}

// Which lanes' best cases could match a result that is as loud as `floor` and `farthest()` away.
template <class Farthest>
VLUXY_HOT Mask could_match(Floats loudness, Floats distance, float floor, const Farthest& farthest) {
  const Mask louder = loudness > floor, ties = loudness == floor;
  return any(ties) ? louder | (ties & (distance <= farthest())) : louder;
}

}  // namespace vluxy
