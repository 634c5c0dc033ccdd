// Whether a listener or a source can see a corner. Windows answer for most. For one against a wall, edges are tried.
#pragma once

#include "corners/graph.h"

namespace vluxy::corners {

// Walls are counted from the listener's end of a path.
enum End { kListener, kSource };

template <class Real>
struct Leg {
  FlagOf<Real> is_clear;  // of all but doors
  FlagOf<Real> is_shut;   // by a door
  Doors<Real> doors;      // those that count

  static VLUXY_FN Leg blocked() { return {everywhere<Real>(false), everywhere<Real>(false), {}}; }
  VLUXY_FN FlagOf<Real> is_open(int way) const { return way == 0 ? is_clear & !is_shut : is_clear; }
};

// A number from -4 to 4 that rises with the angle of a step. It is NaN for no step at all.
template <class Real>
VLUXY_FN Real bearing_of(const Flat<Real>& step) {
  const auto is_along_x = abs(step.z) <= abs(step.x);
  const Real major = select(is_along_x, step.x, step.z), minor = select(is_along_x, step.z, Real(0.0f) - step.x);
  return minor / major + (select(is_along_x, Real(-1.0f), Real(1.0f)) + select(major > 0.0f, Real(-2.0f), Real(2.0f)));
}

// The legs to points that are a `step` from a corner, as far as one of its windows holds them.
template <class Real>
VLUXY_FN Leg<Real> leg_through(const Graph& graph, int32_t place, const Corner& corner, const Flat<Real>& step,
                               Real bearing, End end) {
  const Window& window = graph.windows.data[place];
  Leg<Real> leg = Leg<Real>::blocked();
  leg.is_clear = (window.low <= bearing) & (bearing <= window.high);
  if constexpr (std::is_same_v<Real, float>) {
    if (!leg.is_clear) {
      return leg;
    }
  }
  if (window.edge != kNone) {
    const Edge& edge = graph.edges[window.edge >> 1];
    const auto is_left = cross(edge.along(), edge.start_from(corner)) < cross(edge.along(), step);
    leg.is_clear = leg.is_clear & (window.edge & 1 ? is_left : !is_left);
  }
  if (graph.ways > 1) {
    graph.for_each_shut_door(graph.window_doors[place], [&](const Edge& door, Doors<float> takes, bool) {
      const Flat<float> a = door.start_from(corner), b = door.end_from(corner);
      const float side = cross(door.along(), a);  // negative if the corner is on the door's left
      const Real turn = cross(door.along(), step), left_a = cross(step, a), left_b = cross(step, b);
      const auto is_behind = leg.is_clear & (side < 0 ? turn <= side : turn >= side);
      const auto is_between = (min(left_a, left_b) <= 0.0f) & (max(left_a, left_b) >= 0.0f);
      const auto enters = end == kListener ? (left_a < 0.0f) & (left_b >= 0.0f) : (left_a > 0.0f) & (left_b <= 0.0f);
      leg.is_shut = leg.is_shut | (is_behind & is_between);
      const auto if_entered = [&](float value) { return select(is_behind & enters, Real(value), Real(0.0f)); };
      leg.doors = leg.doors + Doors<Real>{if_entered(takes.walls), if_entered(takes.loss_db)};
    });
  }
  return leg;
}

// Whether points may be within their `margin` of an edge, or too near it for a window to be trusted.
template <class Real>
VLUXY_FN FlagOf<Real> may_be_against(const Graph& graph, const Edge& edge, const Flat<Real>& point, Real margin) {
  const Flat<float> along = edge.along();
  const Flat<Real> offset = {point.x - edge.x0 - edge.fine_x0, point.z - edge.z0 - edge.fine_z0};
  const Real share = min(max(dot(offset, along) * (1 / dot(along, along)), Real(0.0f)), Real(1.0f));
  const Flat<Real> gap = {offset.x - share * along.x, offset.z - share * along.z};
  const Real reach = margin + (edge.skin + graph.layout.data->rounding + 4e-7f * (abs(along.x) + abs(along.z)));
  return dot(gap, gap) <= reach * reach;
}

// One listener or source, and the corners that it might see. A corner may come up more than once.
class Viewpoint {
 public:
  VLUXY_FN Viewpoint(const Graph& graph, const Flat<float>& at, float margin, int32_t part, End end)
      : graph_(graph), at_(at), margin_(margin), part_(part), end_(end) {
    const bool is_wide = margin > graph.layout.data->thin;
    const float reach = is_wide ? margin : 0;
    is_against_ = part >= 0;
    for (int row = graph.row_of(at.z - reach); row <= graph.row_of(at.z + reach) && !is_against_; ++row) {
      const int first = row * graph.columns + graph.column_of(at.x - reach);
      const int last = row * graph.columns + graph.column_of(at.x + reach);
      for (int32_t i = graph.edges_of(first).first; i < graph.edges_of(last).stop && !is_against_; ++i) {
        is_against_ = may_be_against(graph, graph.edges[graph.cell_edges.data[i]], at, margin);
      }
    }
    sees_far_ = is_against_ && (is_wide || part >= 0);
    turns = sees_far_ ? Range{0, static_cast<int32_t>(graph.corners.size)} : graph.windows_of(graph.cell_of(at));
  }

  VLUXY_FN bool is_against_a_wall() const { return is_against_; }
  VLUXY_FN int32_t corner(int32_t turn) const { return sees_far_ ? turn : graph_.corner_of(graph_.windows.data[turn]); }

  // No corner of this turn or a later one is nearer.
  VLUXY_FN float nearest_from(int32_t turn) const {
    return sees_far_ ? 0 : graph_.distance_of(graph_.windows.data[turn]);
  }

  // Whether the turn before had the same leg.
  VLUXY_FN bool repeats(int32_t turn) const {
    return is_against_ && turn > turns.first && corner(turn) == corner(turn - 1);
  }

  VLUXY_FN Leg<float> leg(int32_t turn) const {
    const Corner& there = graph_.corners.data[corner(turn)];
    const Flat<float> step = there.to(at_);
    return is_against_ ? try_edges(there) : leg_through(graph_, turn, there, step, bearing_of(step), end_);
  }

  Range turns;

 private:
  using Exact = Flat<double>;

  VLUXY_FN Exact from_here(float x, float z, float fine_x, float fine_z) const {
    return {double{x} - at_.x + fine_x, double{z} - at_.z + fine_z};
  }

  // Walks the cells on the way to a corner, from this end, where it is likeliest to be blocked.
  VLUXY_FN Leg<float> try_edges(const Corner& corner) const {
    const Layout& layout = *graph_.layout.data;
    const Exact step = from_here(corner.x, corner.z, corner.fine_x, corner.fine_z);
    const int first = graph_.column_of(at_.x), last = graph_.column_of(corner.x), onward = first < last ? 1 : -1;
    Leg<float> leg = {true, false, {}};
    Doors<float> left;  // those that it comes out of
    float z = at_.z;
    for (int column = first; column != last + onward; column += onward) {
      const double line = layout.x + (column + (onward > 0)) / double{layout.cells_per_unit};
      const float next_z = column == last ? corner.z : static_cast<float>(at_.z + (line - at_.x) / step.x * step.z);
      const int low = graph_.row_of(max(min(z, next_z) - layout.thin, min(at_.z, corner.z)));
      const int high = graph_.row_of(min(max(z, next_z) + layout.thin, max(at_.z, corner.z)));
      for (int i = 0; i <= high - low; ++i) {
        if (!passes(column, step.z > 0 ? low + i : high - i, step, leg, left)) {
          return Leg<float>::blocked();
        }
      }
      z = next_z;
    }
    // A listener who leans on a door has passed its near face unseen.
    leg.doors = end_ == kListener && !leg.doors.are_any() ? left : leg.doors;
    return leg;
  }

  VLUXY_FN bool passes(int column, int row, const Exact& step, Leg<float>& leg, Doors<float>& left) const {
    for (auto [i, stop] = graph_.edges_of(row * graph_.columns + column); i < stop; ++i) {
      const int32_t number = graph_.cell_edges.data[i];
      const Edge& edge = graph_.edges[number];
      const Exact a = from_here(edge.x0, edge.z0, edge.fine_x0, edge.fine_z0);
      const Exact b = from_here(edge.x1, edge.z1, edge.fine_x1, edge.fine_z1);
      const double left_a = cross(step, a), left_b = cross(step, b), doubt = 1e-9 * (fabs(step.x) + fabs(step.z));
      const double before = cross(a, b), after = cross(a - step, b - step);
      if (fmin(left_a, left_b) > doubt || fmax(left_a, left_b) < -doubt || (before > 0) == (after > 0) ||
          is_ignored(edge, a, b)) {
        continue;
      }
      if (number < graph_.first_door) {
        return false;
      }
      // An edge is listed in many cells, and counts in the one where it is crossed.
      const double share = before / (before - after);
      const bool is_here = graph_.column_of(static_cast<float>(at_.x + share * step.x)) == column &&
                           graph_.row_of(static_cast<float>(at_.z + share * step.z)) == row;
      const bool enters = end_ == kListener ? left_a > 0 && left_b <= 0 : left_a < 0 && left_b >= 0;
      const Doors<float> door = graph_.door_of(number);
      leg.is_shut |= door.are_any();
      leg.doors = is_here && enters ? leg.doors + door : leg.doors;
      left = is_here && left_a <= 0 && left_b > 0 ? left + door : left;
    }
    return true;
  }

  VLUXY_FN bool is_ignored(const Edge& edge, const Exact& a, const Exact& b) const {
    const Exact along = b - a;
    const double share = fmin(fmax(-dot(a, along) / dot(along, along), 0.0), 1.0), reach = double{margin_} + edge.skin;
    const Exact gap = {a.x + share * along.x, a.z + share * along.z};
    return edge.row == part_ || dot(gap, gap) <= reach * reach + 1e-24;
  }

  const Graph& graph_;
  Flat<float> at_;
  float margin_;
  int32_t part_;
  End end_;
  bool is_against_, sees_far_;
};

}  // namespace vluxy::corners
