// The records of corners/graph.py, which describes them. A test holds the two together.
#pragma once

#include "call/views.h"
#include "corners/numbers.h"

namespace vluxy::corners {

constexpr int32_t kNone = -1;
constexpr float kGraze = 0.003f;
constexpr float kNearSteps = 16;
constexpr float kFarthestOnPlan = 1e8f;

struct Layout {
  float x, z, cells_per_unit, thin, rounding, bottom, top;
};

struct Corner {
  float x, z, fine_x, fine_z, away_x, away_z, sharpness;
  int32_t door;

  template <class Real>
  VLUXY_FN Flat<Real> to(const Flat<Real>& point) const {
    return {point.x - x - fine_x, point.z - z - fine_z};
  }

  VLUXY_FN Flat<float> from(const Flat<float>& point) const { return {x - point.x + fine_x, z - point.z + fine_z}; }
  VLUXY_FN Flat<float> away() const { return {away_x, away_z}; }

  // Whether a line that comes this way could bend here and stay taut.
  VLUXY_FN bool is_grazed_by(const Flat<float>& step, float length) const {
    return abs(dot(step, away())) <= (sharpness + 1e-6f) * length + kGraze;
  }
};

struct Edge {
  float x0, z0, x1, z1, fine_x0, fine_z0, fine_x1, fine_z1, skin;
  int32_t row;

  VLUXY_FN Flat<float> along() const { return {x1 - x0 + (fine_x1 - fine_x0), z1 - z0 + (fine_z1 - fine_z0)}; }

  VLUXY_FN Flat<float> start_from(const Corner& corner) const {
    return {x0 - corner.x + (fine_x0 - corner.fine_x), z0 - corner.z + (fine_z0 - corner.fine_z)};
  }

  VLUXY_FN Flat<float> end_from(const Corner& corner) const {
    return {x1 - corner.x + (fine_x1 - corner.fine_x), z1 - corner.z + (fine_z1 - corner.fine_z)};
  }
};

struct Window {
  float low, high;
  int32_t edge, corner;

  VLUXY_FN int32_t corner_number() const { return corner & 0xFFFF; }
  VLUXY_FN int32_t steps_away() const { return corner >> 16; }
};

// What shut doors take from a path: one of them, or all that are on it.
template <class Real>
struct Doors {
  Real walls = 0.0f, loss_db = 0.0f;

  VLUXY_FN FlagOf<Real> are_any() const { return walls + loss_db > 0.0f; }
  VLUXY_FN Doors operator+(const Doors& more) const { return {walls + more.walls, loss_db + more.loss_db}; }
};

struct Cell {
  int32_t windows, edges;
};

// The columns of the links, each of which has room after it for a read of every lane.
enum LinkColumn { kLinkCorner, kLinkLength, kLinkDoors, kLinkX, kLinkZ, kLinkColumns };
constexpr int kSpareLinks = 32;

struct Range {
  int32_t first, stop;
};

// An array that is not empty. Places are clamped, so that not even a damaged graph is read out of bounds.
template <class Record>
struct Table : Column<Record> {
  VLUXY_FN uint32_t place(int32_t number) const { return std::min<uint32_t>(number, this->size - 1); }
  VLUXY_FN const Record& operator[](int32_t number) const { return this->data[place(number)]; }

  VLUXY_FN Range range(int32_t first, int32_t stop) const {
    return {std::max(first, 0), std::min(stop, static_cast<int32_t>(this->size))};
  }
};

// What is the same for all the worlds of a batch.
struct Form {
  int32_t columns, rows, first_door, ways;
  bool needs_slack;
  bool has_losses;  // Some wall has, which need not be a door.
};

struct Graph : Form {
  Table<Layout> layout;
  Table<Corner> corners;
  Table<Edge> edges;
  Table<Cell> cells;
  Table<Window> windows;
  Table<int32_t> window_doors, cell_edges, sides;
  Table<float> links;
  Table<int32_t> doors;
  Table<Doors<float>> shut;  // for each edge of a door

  template <class Reader>
  VLUXY_FN Graph(const Form& form, Reader& reader) : Form(form) {
    reader(layout, corners, edges, cells, windows, window_doors, cell_edges, sides, links, doors, shut);
    step_ = 1 / (kNearSteps * layout.data->cells_per_unit);
  }

  template <class Real>
  VLUXY_FN FlagOf<Real> is_on_plan(Real x, Real y, Real z) const {
    return (abs(x) <= kFarthestOnPlan) & (abs(z) <= kFarthestOnPlan) & (abs(y) < kInfinity) &
           (layout.data->bottom <= y) & (y <= layout.data->top);
  }

  template <class Real>
  VLUXY_FN auto column_of(Real x) const {
    return index_of((x - layout.data->x) * layout.data->cells_per_unit, columns);
  }

  template <class Real>
  VLUXY_FN auto row_of(Real z) const {
    return index_of((z - layout.data->z) * layout.data->cells_per_unit, rows);
  }

  VLUXY_FN int32_t cell_of(const Flat<float>& point) const { return row_of(point.z) * columns + column_of(point.x); }
  VLUXY_FN Range windows_of(int32_t cell) const { return windows.range(cells[cell].windows, cells[cell + 1].windows); }
  VLUXY_FN Range edges_of(int32_t cell) const { return cell_edges.range(cells[cell].edges, cells[cell + 1].edges); }
  VLUXY_FN int32_t corner_of(const Window& window) const { return corners.place(window.corner_number()); }
  VLUXY_FN float distance_of(const Window& window) const { return window.steps_away() * step_; }
  VLUXY_FN const Doors<float>& door_of(int32_t edge) const { return shut[edge - static_cast<uint32_t>(first_door)]; }

  VLUXY_FN const float* link_column(LinkColumn column) const {
    return links.data + column * (links.size / kLinkColumns);
  }

  // Those that leave a corner on some of its two sides.
  VLUXY_FN Range links_of(int32_t corner, int first_side, int last_side) const {
    const int32_t count = static_cast<int32_t>(links.size / kLinkColumns) - kSpareLinks;
    return {std::max(sides[2 * corner + first_side], 0), std::min(sides[2 * corner + last_side + 1], count)};
  }

  // A door has corners only while it is shut, and not on the way that takes it to be open.
  VLUXY_FN bool has_corner(int32_t corner, int way) const {
    return ways == 1 || corners[corner].door == kNone || (way == 0 && door_of(corners[corner].door).are_any());
  }

  // Calls `visit(edge, door, whether a link counts it)` for each shut door of a list.
  template <class Visit>
  VLUXY_FN void for_each_shut_door(uint32_t place, const Visit& visit) const {
    for (; place < doors.size && doors.data[place] != kNone; ++place) {
      if (const Doors<float> door = door_of(doors.data[place] >> 1); door.are_any()) {
        visit(edges[doors.data[place] >> 1], door, (doors.data[place] & 1) != 0);
      }
    }
  }

 private:
  static VLUXY_FN Ints index_of(Floats place, int32_t count) { return truncate(min(max(place, 0.0f), count - 1.0f)); }
  static VLUXY_FN int32_t index_of(float place, int32_t count) {
    return static_cast<int32_t>(min(max(place, 0.0f), count - 1.0f));
  }

  float step_;
};

}  // namespace vluxy::corners
