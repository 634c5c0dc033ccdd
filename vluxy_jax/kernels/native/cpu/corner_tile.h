// Sixteen listeners in one cell, a lane each, who weigh what is offered to them.
#pragma once

#include "cpu/cell_sort.h"
#include "cpu/offers.h"

namespace vluxy::corners {

class CornerTile {
 public:
  // Lanes past the last record repeat it.
  VLUXY_HOT void load(const Question& question, const CellSort::Record* records, int count) {
    CellSort::Record padded[kLanes];
    if (count < kLanes) {
      std::fill(std::copy_n(records, count, padded), padded + kLanes, records[count - 1]);
      records = padded;
    }
    Row<float> x, z, floor;
    Row<int32_t> row;
    for (int lane = 0; lane < kLanes; ++lane) {
      x[lane] = records[lane].x, z[lane] = records[lane].z, floor[lane] = records[lane].floor;
      row[lane] = records[lane].row;
    }
    at_ = {x.all(), z.all()};
    floor_ = floor.all();
    row_ = row;
    margin_ = gather(question.audience.listeners.outline_margin, row.all());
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
      const Flat<float> source = question.place_of(group.source);
      const Floats across = norm(Flat<Floats>{at_.x - source.x, at_.z - source.z});
      const Routes routes = shortest(question, offers, group, across, lanes);
      const Row<float> detour = routes.detour, walls = routes.doors.walls, loss_db = routes.doors.loss_db;
      const Row<int32_t> ends = routes.ends;
      for_each_lane(routes.detour < kInfinity, [&](int lane) {
        question.audience.set_route(row_[lane], int64_t{group.source} * question.graph.ways + group.way, detour[lane],
                                    {walls[lane], loss_db[lane]}, ends[lane]);
      });
    }
  }

  // Unless it `reads_results`, a listener's floor stands for them, and wins any tie.
  template <class Law>
  void rank(const Question& question, const Offers& offers, const Keenest& keenest, Mask lanes, bool reads_results) {
    const Audience& audience = question.audience;
    const Listeners& listeners = audience.listeners;
    const Sources& sources = question.sources;
    const auto read = [&](const auto& column) { return gather(column, row_.all()); };
    const Ear ear = {read(listeners.threshold), read(listeners.range)};
    const Floats y = keenest.lowest_y == keenest.highest_y ? keenest.lowest_y : heights(listeners);
    read_results(audience, reads_results);
    const Hits& weakest = ranked_[k_ - 1].hits;
    const auto would_rank = [&](const Hits& hits) {
      return Law::is_audible(ear, hits.loudness, hits.distance) & outranks(hits, weakest);
    };
    float level = lowest(select(lanes, max(weakest.loudness, ear.threshold), kInfinity));
    Mask changed = Mask::everywhere(0);
    for (const Offers::Group& group : offers.groups) {
      if (group.loudest < level) {
        break;
      }
      const float* source = sources.position[group.source];
      const Flat<Floats> offset = {at_.x - source[0], at_.z - source[2]};
      const Floats rise = y - source[1], straight = length(offset.x, rise, offset.z);
      // No way is better than the straight one with no walls, which also rules out a source that is heard in the clear.
      const Hits clear = {group.source, Law::open_air(sources, OneRow{group.source}, straight), straight, 0.0f};
      Mask live = lanes & would_rank(clear) & (weakest.loudness <= group.loudest);
      if (!any(live) || !any(live = attends(question, group.source, live))) {
        continue;
      }
      const Floats across = any(0.0f < abs(rise)) ? norm(offset) : straight;
      Routes routes = shortest(question, offers, group, across, live);
      if (!any(live = routes.exist(group.way))) {
        continue;
      }
      routes.detour = select(live, routes.detour, 0.0f);
      const Bending bending = {steepness_of(read(audience.wavelength)), read(audience.fade), read(listeners.occlusion),
                               read(listeners.limit)};
      const Hits hits = bending.arrive<Law>(sources, group.source, routes, across, rise, straight);
      if (any(live = live & would_rank(hits))) {
        insert({hits, routes.detour, routes.doors.loss_db, routes.ends}, live);
        changed = changed | live;
        level = lowest(select(lanes, max(weakest.loudness, ear.threshold), kInfinity));
      }
    }
    write_results(audience, changed);
  }

 private:
  struct Ranked {
    Hits hits;
    Floats detour, loss_db;
    Ints ends;
  };

  static VLUXY_FN Ranked either(Mask which, const Ranked& a, const Ranked& b) {
    return {select(which, a.hits, b.hits), select(which, a.detour, b.detour), select(which, a.loss_db, b.loss_db),
            select(which, a.ends, b.ends)};
  }

  Floats heights(const Listeners& listeners) const {
    Row<float> y;
    for (int lane = 0; lane < kLanes; ++lane) {
      y[lane] = listeners.position[row_[lane]][1];
    }
    return y.all();
  }

  VLUXY_FN Mask attends(const Question& question, int32_t source, Mask among) const {
    const Listeners& all = question.audience.listeners;
    const PairMask& mask = question.audience.mask;
    const auto read = [&](const auto& column) { return gather(column, row_.all()); };
    const Attention attention = {read(all.channels), read(all.ignore), read(all.focus), read(all.first),
                                 read(all.stop)};
    among = among & attention.covers(question.sources.channels[source], question.sources.owner[source], source);
    return mask.flags == nullptr ? among : gather_flags(mask.flags + source, mask.sources, row_.all(), among);
  }

  VLUXY_FN Routes shortest(const Question& question, const Offers& offers, const Offers::Group& group, Floats across,
                           Mask lanes) const {
    const Graph& graph = question.graph;
    Routes best = Routes::none();
    for (int32_t place = group.first; place != kNone; place = offers.offers[place].next) {
      const auto& [arrival, windows, leg_doors, next] = offers.offers[place];
      const Corner& corner = graph.corners.data[arrival->corner];
      const Flat<float> offset = corner.from(question.place_of(group.source));
      const Flat<Floats> step = corner.to(at_);
      const Floats detour = longer_by(offset, step, norm(offset), norm(step), across) + arrival->detour;
      Mask is_better = lanes & (detour < best.detour);
      if (!any(is_better)) {
        continue;
      }
      Doors<Floats> doors = {leg_doors.walls, leg_doors.loss_db};
      if (windows.first < windows.stop) {
        const Floats bearing = bearing_of(step);
        Mask is_open = Mask::everywhere(0);
        for (int32_t window = windows.first; window < windows.stop; ++window) {
          const Leg<Floats> leg = leg_through(graph, window, corner, step, bearing, kListener);
          is_open = is_open | leg.is_open(group.way);
          doors = {max(leg.doors.walls, doors.walls), max(leg.doors.loss_db, doors.loss_db)};
        }
        is_better = is_better & is_open;
      }
      doors = doors + Doors<Floats>{arrival->doors.walls, arrival->doors.loss_db};
      best = select(is_better, {detour, doors, Routes::ends_of(arrival->first, arrival->corner)}, best);
    }
    return best;
  }

  // Moves weaker hits down, as far as the place that the same source had by another way.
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

  VLUXY_HOT void read_results(const Audience& audience, bool reads_results) {
    k_ = audience.places;
    ranked_.reserve(k_)[0] = {{kNone, floor_, 0.0f, 0.0f}, 0.0f, 0.0f, kNone};
    for (int64_t place = 0; reads_results && place < k_; ++place) {
      Row<int32_t> row, ends;
      Row<float> loudness, distance, walls, detour, loss_db;
      for (int i = 0; i < kLanes; ++i) {
        const Found found = audience.get(row_[i], place);
        row[i] = found.row, loudness[i] = found.loudness, distance[i] = found.distance, walls[i] = found.walls;
        detour[i] = found.detour, loss_db[i] = found.loss_db, ends[i] = found.ends;
      }
      ranked_[place] = {
          {row.all(), loudness.all(), distance.all(), walls.all()}, detour.all(), loss_db.all(), ends.all()};
    }
  }

  void write_results(const Audience& audience, Mask lanes) const {
    for (int64_t place = 0; place < k_ && any(lanes = lanes & (-1 < ranked_[place].hits.row)); ++place) {
      const Ranked& ranked = ranked_[place];
      const Row<int32_t> row = ranked.hits.row, ends = ranked.ends;
      const Row<float> loudness = ranked.hits.loudness, distance = ranked.hits.distance, walls = ranked.hits.walls;
      const Row<float> detour = ranked.detour, loss_db = ranked.loss_db;
      for_each_lane(lanes, [&](int i) {
        audience.set(row_[i], place, {row[i], loudness[i], distance[i], walls[i], detour[i], loss_db[i], ends[i]});
      });
    }
  }

  Flat<Floats> at_;
  Floats floor_, margin_;
  Row<int32_t> row_;
  Scratch<Ranked> ranked_;
  int64_t k_;
};

}  // namespace vluxy::corners
