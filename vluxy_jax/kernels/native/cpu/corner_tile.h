// Sixteen listeners in one cell, a lane each, who weigh what is offered to them.
#pragma once

#include "cpu/cell_sort.h"
#include "cpu/offers.h"

namespace vluxy::corners {

class CornerTile {
 public:
  // Lanes past the last record repeat it.
  void load(const Question& question, const CellSort::Record* records, int count) {
    const Audience& audience = question.audience;
    const Listeners& listeners = audience.listeners;
    Row<float> x, y, z, loudness, distance;
    for (int lane = 0; lane < kLanes; ++lane) {
      const CellSort::Record& record = records[std::min(lane, count - 1)];
      x[lane] = record.x, y[lane] = record.y, z[lane] = record.z, row_[lane] = record.row;
      loudness[lane] = record.floor_loudness, distance[lane] = record.floor_distance;
    }
    const auto read = [row = row_.all()](const auto& column) { return gather(column, row); };
    at_ = {x.all(), z.all()};
    y_ = y.all();
    floor_ = {kNone, loudness.all(), distance.all(), 0.0f};
    attention_ = {read(listeners.channels), read(listeners.ignore), read(listeners.focus), read(listeners.first),
                  read(listeners.stop)};
    ear_ = {read(listeners.threshold), read(listeners.range)};
    bending_ = {steepness_of(read(audience.wavelength)), read(audience.fade), read(listeners.occlusion),
                read(listeners.limit)};
    margin_ = read(listeners.outline_margin);
  }

  // The lanes for which the windows of their cell may not do.
  Mask may_be_against_a_wall(const Graph& graph, int32_t cell) const {
    Mask is_near = margin_ > graph.layout.data->thin;
    for (auto [i, stop] = graph.edges_of(cell); i < stop; ++i) {
      is_near = is_near | may_be_against(graph, graph.edges[graph.cell_edges.data[i]], at_, margin_);
    }
    return is_near;
  }

  void write_routes(const Question& question, const Offers& offers, Mask lanes) const {
    for (const Offers::Group& group : offers.groups) {
      const Flat<float> source = question.ends.place(group.source);
      const Floats across = norm(Flat<Floats>{at_.x - source.x, at_.z - source.z});
      const Routes routes = shortest(question, offers, group, across, lanes);
      const Row<float> detour = routes.detour, walls = routes.walls;
      const Row<int32_t> ends = routes.ends;
      for_each_lane(routes.detour < kInfinity, [&](int lane) {
        Route* places = question.audience.routes(row_[lane]);
        places[int64_t{group.source} * question.graph.ways + group.way] = {detour[lane], walls[lane], ends[lane]};
      });
    }
  }

  // If the results `have_news` from earlier sources, it adds to them.
  template <class Law>
  void rank(const Question& question, const Offers& offers, Mask lanes, bool have_news) {
    const Audience& audience = question.audience;
    const Sources& sources = question.ends.sources;
    read_results(audience, have_news);
    Hits weakest = to_beat();
    float level = lowest(select(lanes, max(weakest.loudness, ear_.threshold), kInfinity));
    Mask changed = Mask::everywhere(0);
    for (const Offers::Group& group : offers.groups) {
      if (group.loudest < level) {
        break;
      }
      const float* source = sources.position[group.source];
      const Flat<Floats> offset = {at_.x - source[0], at_.z - source[2]};
      const Floats rise = y_ - source[1], straight = length(offset.x, rise, offset.z);
      // No way is better than the straight one with no walls, which also rules out a source that is heard in the clear.
      const Hits clear = {group.source, Law::open_air(sources, OneRow{group.source}, straight), straight, 0.0f};
      Mask live = lanes & would_rank<Law>(clear, weakest) & (weakest.loudness <= group.loudest);
      if (!any(live) || !any(live = attends(question, group.source, live))) {
        continue;
      }
      const Floats across = any(0.0f < abs(rise)) ? norm(offset) : straight;
      Routes routes = shortest(question, offers, group, across, live);
      if (!any(live = routes.detour < kInfinity)) {
        continue;
      }
      routes.detour = select(live, routes.detour, 0.0f);
      const Hits hits = bending_.arrive<Law>(sources, group.source, routes, across, rise, straight);
      if (any(live = live & would_rank<Law>(hits, weakest))) {
        insert({hits, routes.detour, routes.ends}, live);
        changed = changed | live;
        weakest = to_beat();
        level = lowest(select(lanes, max(weakest.loudness, ear_.threshold), kInfinity));
      }
    }
    write_results(audience, changed);
  }

 private:
  struct Ranked {
    Hits hits;
    Floats detour;
    Ints ends;
  };

  static VLUXY_FN Ranked either(Mask which, const Ranked& a, const Ranked& b) {
    return {select(which, a.hits, b.hits), select(which, a.detour, b.detour), select(which, a.ends, b.ends)};
  }

  VLUXY_FN Hits to_beat() const { return select(outranks(ranked_[k_ - 1].hits, floor_), ranked_[k_ - 1].hits, floor_); }

  template <class Law>
  VLUXY_FN Mask would_rank(const Hits& hits, const Hits& weakest) const {
    return Law::is_audible(ear_, hits.loudness, hits.distance) & outranks(hits, weakest);
  }

  VLUXY_FN Mask attends(const Question& question, int32_t source, Mask among) const {
    const Sources& sources = question.ends.sources;
    const PairMask& mask = question.audience.mask;
    among = among & attention_.covers(sources.channels[source], sources.owner[source], source);
    return mask.flags == nullptr ? among : gather_flags(mask.flags + source, mask.sources, row_.all(), among);
  }

  VLUXY_FN Routes shortest(const Question& question, const Offers& offers, const Offers::Group& group, Floats across,
                           Mask lanes) const {
    const Graph& graph = question.graph;
    Routes best = Routes::none();
    for (int32_t place = group.first; place != kNone; place = offers.offers[place].next) {
      const auto& [arrival, windows, leg_walls, next] = offers.offers[place];
      const Corner& corner = graph.corners.data[arrival->corner];
      const Flat<float> offset = corner.from(question.ends.place(group.source));
      const Flat<Floats> step = corner.to(at_);
      const Floats detour = longer_by(offset, step, norm(offset), norm(step), across) + arrival->detour;
      Mask is_better = lanes & (detour < best.detour);
      if (!any(is_better)) {
        continue;
      }
      Floats walls = leg_walls;
      if (windows.first < windows.stop) {
        const Floats bearing = bearing_of(step);
        Mask is_open = Mask::everywhere(0);
        for (int32_t window = windows.first; window < windows.stop; ++window) {
          const Leg<Floats> leg = leg_through(graph, window, corner, step, bearing, kListener);
          is_open = is_open | leg.is_open(group.way);
          walls = max(leg.walls, walls);
        }
        is_better = is_better & is_open;
      }
      best = select(is_better, {detour, walls + arrival->walls, Routes::ends_of(arrival->first, arrival->corner)}, best);
    }
    return best;
  }

  // Moves weaker hits down, as far as the place that the same source had by its other way.
  VLUXY_FN void insert(Ranked carried, Mask lanes) {
    const Ints source = carried.hits.row;
    for (int64_t place = 0; place < k_; ++place) {
      const Ranked here = ranked_[place];
      const Mask climbs = lanes & outranks(carried.hits, here.hits);
      ranked_[place] = either(climbs, carried, here);
      if (place + 1 == k_ || !any(lanes = lanes & !(here.hits.row == source) & !(climbs & (here.hits.row < 0)))) {
        return;
      }
      carried = either(climbs, here, carried);
    }
  }

  void read_results(const Audience& audience, bool have_news) {
    k_ = audience.places;
    std::fill_n(ranked_.reserve(k_), k_, Ranked{Hits::none(), 0.0f, kNone});
    for (int64_t place = 0; have_news && place < k_; ++place) {
      for (int lane = 0; lane < kLanes; ++lane) {
        const Found& found = audience.found(row_[lane])[place];
        const Ranked old = {{found.row, found.loudness, found.distance, found.walls}, found.detour, found.ends};
        ranked_[place] = either((lane_numbers() == lane) & (-1 < old.hits.row), old, ranked_[place]);
      }
    }
  }

  void write_results(const Audience& audience, Mask lanes) const {
    for (int64_t place = 0; place < k_ && any(lanes = lanes & (-1 < ranked_[place].hits.row)); ++place) {
      const Ranked& ranked = ranked_[place];
      const Row<int32_t> row = ranked.hits.row, ends = ranked.ends;
      const Row<float> loudness = ranked.hits.loudness, distance = ranked.hits.distance, walls = ranked.hits.walls;
      const Row<float> detour = ranked.detour;
      for_each_lane(lanes, [&](int i) {
        audience.found(row_[i])[place] = {row[i], loudness[i], distance[i], walls[i], detour[i], ends[i]};
      });
    }
  }

  Flat<Floats> at_;
  Floats y_, margin_;
  Row<int32_t> row_;
  Hits floor_;
  Attention attention_;
  Ear ear_;
  Bending bending_;
  Scratch<Ranked> ranked_;
  int64_t k_;
};

}  // namespace vluxy::corners
