// The operands of a search round corners, in the order of corner_calls.py.
#pragma once

#include "call/operands.h"
#include "corners/bend.h"

namespace vluxy::corners {

// One place in a listener's results.
struct Found {
  int32_t row = kNone;
  float loudness = 0, distance = kInfinity, walls = 0, detour = 0;
  int32_t ends = kNone;
};

// The result for one listener, source and way, when all pairs are asked for.
struct Route {
  float detour = 0, walls = 0;
  int32_t ends = kNone;
};

struct SourceEnds {
  Sources sources;
  const float* margin;

  template <class Reader>
  VLUXY_FN explicit SourceEnds(Reader& reader) {
    reader(sources, margin);
  }

  VLUXY_FN bool spreads(const Graph& graph, int32_t row, bool wants_all_pairs) const {
    const float* at = sources.position[row];
    return (wants_all_pairs || sources.channels[row] != 0) && graph.is_on_plan(at[0], at[1], at[2]);
  }

  VLUXY_FN Flat<float> place(int32_t row) const { return {sources.position[row][0], sources.position[row][2]}; }
};

// The listeners and their results.
struct Audience {
  int32_t* results;
  Listeners listeners;
  PairMask mask;
  Column<float> wavelength, fade;
  Column<float> floor_loudness, floor_distance;  // of the straight way that is there to be beaten
  int64_t places;                                // in each listener's results

  template <class Reader>
  VLUXY_FN Audience(const Sizes& sizes, Reader& reader) : places(sizes.k) {
    reader(results, listeners, mask.flags, wavelength, fade, floor_loudness, floor_distance);
    mask.sources = sizes.sources;
  }

  VLUXY_FN Found* found(int64_t listener) const { return reinterpret_cast<Found*>(results) + listener * places; }
  VLUXY_FN Route* routes(int64_t listener) const { return reinterpret_cast<Route*>(results) + listener * places; }
};

// Takes all that `Audience` holds, and the values that its listeners share with the sources.
inline void take_audience(Operands& operands, Call& call, uint32_t shared, int32_t sources, bool wants_all_pairs) {
  const Dimensions results = operands.take_result(3);
  call.k = results[1];
  call.sources = sources;
  operands.take_shared_values(shared);
  require(operands.take_table(Listeners::kColumns) == call.rows && call.rows > 0 && call.k > 0 && sources > 0 &&
              4 * static_cast<size_t>(results[2]) == (wants_all_pairs ? sizeof(Route) : sizeof(Found)),
          "nothing to search");
  operands.take_mask();
  for (int i = 0; i < 4; ++i) {
    operands.take_column();
  }
}

// Takes all that `SourceEnds` and `Graph` hold, and returns the number of corners.
inline int64_t take_sources_and_graph(Operands& operands, const Call& call, Form& form) {
  require(operands.take_table(Sources::kColumns) == call.sources && operands.take(1)[0] == 1, "the sources are wrong");
  const char* problem = "the baked corners are damaged: make them with with_corners()";
  const auto take = [&](int64_t record_size) {
    const Dimensions shape = operands.take(2);
    require(shape[0] > 0 && 4 * shape[1] == record_size, problem);
    return shape[0];
  };
  take(sizeof(Layout));
  const int64_t corners = take(sizeof(Corner)), edges = take(sizeof(Edge)), cells = take(sizeof(Cell)) - 1;
  take(sizeof(Window));
  for (int i = 0; i < 3; ++i) {
    take(4);
  }
  require(take(4) >= kLinkColumns * kSpareLinks, problem);
  take(4);
  take(4);
  require(corners < 0xFFFF && form.columns > 0 && cells >= form.columns && cells < 1 << 24, problem);
  form.rows = static_cast<int32_t>(cells / form.columns);
  form.ways = form.first_door < edges ? 2 : 1;
  return corners;
}

template <class Context>
auto corner_binding() {
  return binding<Context>()
      .template Attr<int32_t>("law")
      .template Attr<uint32_t>("shared")
      .template Attr<int32_t>("sources")
      .template Attr<int32_t>("columns")
      .template Attr<int32_t>("first_door")
      .template Attr<bool>("is_partial")
      .template Attr<bool>("wants_all_pairs");
}

}  // namespace vluxy::corners
