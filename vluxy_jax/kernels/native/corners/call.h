// The operands of a search round corners, in the order of corner_calls.py.
#pragma once

#include "call/operands.h"
#include "corners/bend.h"

namespace vluxy::corners {

// One place in a listener's results.
struct Found {
  int32_t row;
  float loudness, distance, walls, detour, loss_db;
  int32_t ends;
};

// The listeners and their results. In a search, the hits start as those of the straight ways, and are improved where
// they lie. If all pairs are wanted, there are no hits, and there is a route for each source and way.
struct Audience {
  int32_t* ends;
  float *walls, *detour, *loss_db;  // A search may have no use for detours or losses, and then they are null.
  int32_t* row;
  float *loudness, *distance;
  int64_t places;  // in each listener's results
  Listeners listeners;
  PairMask mask;
  Column<float> wavelength, fade;

  template <class Reader>
  VLUXY_FN Audience(const Sizes& sizes, Reader& reader) : places(sizes.k) {
    reader(ends, walls, detour, loss_db, row, loudness, distance, listeners, mask.flags, wavelength, fade);
    mask.sources = sizes.sources;
  }

  VLUXY_FN bool wants_all_pairs() const { return row == nullptr; }

  VLUXY_FN Found get(int64_t listener, int64_t place) const {
    const int64_t at = listener * places + place;
    return {row[at], loudness[at], distance[at], walls[at], detour ? detour[at] : 0, loss_db ? loss_db[at] : 0,
            ends[at]};
  }

  VLUXY_FN void set(int64_t listener, int64_t place, const Found& found) const {
    const int64_t at = listener * places + place;
    row[at] = found.row, loudness[at] = found.loudness, distance[at] = found.distance;
    set_route(listener, place, found.detour, {found.walls, found.loss_db}, found.ends);
  }

  VLUXY_FN void set_route(int64_t listener, int64_t place, float length, Doors<float> doors, int32_t corners) const {
    const int64_t at = listener * places + place;
    walls[at] = doors.walls, ends[at] = corners;
    if (detour) {
      detour[at] = length;
      if (loss_db) {
        loss_db[at] = doors.loss_db;
      }
    }
  }

  // Whether no way round could beat a listener's straight ways.
  template <class Read>
  VLUXY_FN Mask hears_only_straight(const Form& form, const Read& read) const {
    const Mask is_deaf = (read(listeners.channels) == 0) | (read(wavelength) <= 0.0f);
    return form.has_losses ? is_deaf : is_deaf | (read(listeners.occlusion) >= 1.0f) | (read(listeners.limit) <= 0.0f);
  }
};

// One world's question.
struct Question {
  Audience audience;
  Sources sources;
  const float* source_margin;
  Graph graph;

  template <class Reader>
  VLUXY_FN Question(const Sizes& sizes, const Form& form, Reader& reader)
      : audience(sizes, reader), graph(form, reader) {
    reader(sources, source_margin);
  }

  VLUXY_FN bool spreads(int32_t row) const {
    const float* at = sources.position[row];
    return (audience.wants_all_pairs() || sources.channels[row] != 0) && graph.is_on_plan(at[0], at[1], at[2]);
  }

  VLUXY_FN Flat<float> place_of(int32_t row) const { return {sources.position[row][0], sources.position[row][2]}; }

  // A path that is not taut can be the best only where its ends pass through walls, or where something that is not on
  // the plan blocks the straight way.
  VLUXY_FN bool has_slack_paths(const Keenest& ear) const {
    return graph.needs_slack || audience.wants_all_pairs() || ear.margin > graph.layout.data->thin;
  }
};

// Takes all that `Question` holds, and returns the number of corners.
inline int64_t take_question(Operands& operands, Call& call, uint32_t shared, int32_t sources, Form& form) {
  call.k = operands.take_result(2)[1];
  call.sources = sources;
  const auto take_result = [&] {
    const Dimensions shape = operands.take_result(2);
    require((shape[0] == call.rows || shape[0] == 0) && shape[1] == call.k, "the results differ in shape");
    return shape[0] > 0;
  };
  const bool has_walls = take_result();
  take_result();
  take_result();
  const int hits = take_result() + take_result() + take_result();
  operands.take_shared_values(shared);
  require(operands.take_table(Listeners::kColumns) == call.rows && has_walls && hits % 3 == 0 && call.k > 0,
          "nothing to search");
  operands.take_mask();
  operands.take_column();
  operands.take_column();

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
  take(sizeof(Doors<float>));
  require(corners < 0xFFFF && form.columns > 0 && cells >= form.columns && cells < 1 << 24, problem);
  form.rows = static_cast<int32_t>(cells / form.columns);
  form.ways = form.first_door < edges ? 2 : 1;

  require(operands.take_table(Sources::kColumns) == sources && sources > 0 && operands.take(1)[0] == 1,
          "the number of sources is wrong");
  require(hits > 0 || call.k == int64_t{sources} * form.ways, "each source needs a place for each way");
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
      .template Attr<bool>("needs_slack")
      .template Attr<bool>("has_losses");
}

}  // namespace vluxy::corners
