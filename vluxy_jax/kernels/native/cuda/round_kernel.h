// A warp finds what one listener hears round corners. Its lanes run across sources, and then, for each source that
// could beat the straight ways, across the corners that the listener might see.
#pragma once

#include "cuda/shared_question.h"

namespace vluxy::corners {

template <class Law>
struct RoundKernel {
  using Memory = SharedQuestion;

  Form form;
  Range batch;  // of sources
  Slice slice = {};

  VLUXY_FN void run(uint32_t warp, Memory& memory) const {
    const Question& question = memory.read(slice, form, warp);
    const Audience& audience = question.audience;
    const Listeners& listeners = audience.listeners;
    const Graph& graph = question.graph;
    const int64_t listener = slice.number_in_world(warp);
    const bool wants_all_pairs = audience.wants_all_pairs();
    for (int64_t place = warp::lane(); batch.first == 0 && place < audience.places; place += kLanes) {
      audience.set_route(listener, place, 0,
                         {wants_all_pairs ? 0 : audience.walls[listener * audience.places + place], 0}, kNone);
    }
    const float* at = listeners.position[listener];
    if (!graph.is_on_plan(at[0], at[1], at[2]) ||
        (!wants_all_pairs && audience.hears_only_straight(form, OneRow{listener}).own)) {
      return;
    }
    const Viewpoint view(graph, {at[0], at[2]}, listeners.outline_margin[listener], kNone, kListener);
    warp::sync();
    for (int32_t first = batch.first; first < batch.stop; first += kLanes) {
      const int32_t row = std::min(first + warp::lane(), batch.stop - 1);
      const float* source = question.sources.position[row];
      const Flat<float> offset = {at[0] - source[0], at[2] - source[2]};
      const Floats rise = at[1] - source[1], straight = length(offset.x, rise, offset.z);
      const Hits clear = {row, Law::open_air(question.sources, OneRow{row}, straight), straight, 0.0f};
      Mask live = first_lanes(batch.stop - first) & Mask{question.spreads(row)};
      if (!wants_all_pairs) {
        live = live & attends(audience, listener, question.sources, row) & would_rank(audience, listener, clear);
      }
      for (int way = 0; way < form.ways && any(live); ++way) {
        Routes routes = {0.0f, {}, kNone};
        for_each_lane(live, [&](int lane) {
          const Path* own = memory.paths + (int64_t{first + lane - batch.first} * form.ways + way) * graph.corners.size;
          const Routes best = shortest(graph, view, {at[0], at[2]}, question.place_of(first + lane), own, way);
          routes = select((lane_numbers() == lane) & (best.detour < kInfinity), best, routes);
        });
        if (!wants_all_pairs) {
          const Bending bending = {steepness_of(audience.wavelength[listener]), audience.fade[listener],
                                   listeners.occlusion[listener], listeners.limit[listener]};
          const Hits hits = bending.arrive<Law>(question.sources, row, routes, norm(offset), rise, straight);
          rank(audience, listener, hits, routes, routes.exist(way) & would_rank(audience, listener, hits));
        } else if (routes.ends.own != kNone) {
          audience.set_route(listener, int64_t{row} * form.ways + way, routes.detour.own,
                             {routes.doors.walls.own, routes.doors.loss_db.own}, routes.ends.own);
        }
      }
    }
  }

 private:
  static VLUXY_FN Hits hits_of(const Found& found) { return {found.row, found.loudness, found.distance, found.walls}; }

  static VLUXY_FN Mask attends(const Audience& audience, int64_t listener, const Sources& sources, int32_t row) {
    const Listeners& all = audience.listeners;
    const Attention attention = {all.channels[listener], all.ignore[listener], all.focus[listener], all.first[listener],
                                 all.stop[listener]};
    const bool is_shown = !audience.mask.flags || audience.mask.flags[listener * audience.mask.sources + row];
    return attention.covers(sources.channels[row], sources.owner[row], row) & Mask{is_shown};
  }

  static VLUXY_FN Mask would_rank(const Audience& audience, int64_t listener, const Hits& hits) {
    const Ear ear = {audience.listeners.threshold[listener], audience.listeners.range[listener]};
    return Law::is_audible(ear, hits.loudness, hits.distance) &
           outranks(hits, hits_of(audience.get(listener, audience.places - 1)));
  }

  // The same in every lane.
  static VLUXY_FN Routes shortest(const Graph& graph, const Viewpoint& view, const Flat<float>& at,
                                  const Flat<float>& source, const Path* paths, int way) {
    const float across = norm(at - source);
    Routes best = Routes::none();
    for (int32_t turn = view.turns.first + warp::lane(); turn < view.turns.stop; turn += kLanes) {
      const int32_t number = view.corner(turn);
      if (const Path path = paths[number]; path.detour < best.detour.own && !view.repeats(turn)) {
        const Corner& corner = graph.corners.data[number];
        const Flat<float> offset = corner.from(source), step = corner.to(at);
        const float detour = longer_by(offset, step, norm(offset), norm(step), across) + path.detour;
        if (const Leg<float> leg = detour < best.detour.own ? view.leg(turn) : Leg<float>::blocked();
            leg.is_open(way)) {
          const Doors<float> doors = leg.doors + path.doors();
          best = {detour, {doors.walls, doors.loss_db}, Routes::ends_of(path.first, number)};
        }
      }
    }
    const int lane = first_of(best.detour == lowest(best.detour));
    return {lane_of(best.detour, lane),
            {lane_of(best.doors.walls, lane), lane_of(best.doors.loss_db, lane)},
            lane_of(best.ends, lane)};
  }

  // Each lane in turn moves weaker hits down, as far as the place that its source had by another way.
  static VLUXY_FN void rank(const Audience& audience, int64_t listener, const Hits& hits, const Routes& routes,
                            Mask lanes) {
    for_each_lane(lanes, [&](int lane) {
      warp::sync();
      Found carried = {hits.row.own,      hits.loudness.own,        hits.distance.own, hits.walls.own,
                       routes.detour.own, routes.doors.loss_db.own, routes.ends.own};
      for (int64_t place = 0; warp::lane() == lane && place < audience.places && carried.row >= 0; ++place) {
        const Found here = audience.get(listener, place);
        if (outranks(hits_of(carried), hits_of(here)).own) {
          audience.set(listener, place, carried);
          carried = here;
        }
        if (here.row == hits.row.own) {
          break;
        }
      }
      warp::sync();
    });
  }
};

}  // namespace vluxy::corners

namespace vluxy::warp {
template <class Law>
constexpr int kResidentWarps<corners::RoundKernel<Law>> = 12;
}  // namespace vluxy::warp
