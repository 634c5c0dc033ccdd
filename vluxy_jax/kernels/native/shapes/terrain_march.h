// Follows one segment through Terrain's grid, as in shapes/terrain_march.py. Its pieces or its cells are the lanes.
//
// A segment enters the ground if some place on it is in the air and a later one is solid. So its cells may be taken in
// any order, and all that is kept of them is the first air and the last solid.
#pragma once

#include "shapes/terrain_grid.h"

namespace vluxy {

// A segment within the grid, in cells. A place on it is a share, from 0 to 1.
struct Stretch {
  float start[3], step[3];

  VLUXY_HOT Floats at(int axis, Floats share) const { return start[axis] + share * step[axis]; }

  VLUXY_FN Stretch between(float first, float last) const {
    Stretch part;
    for (int i = 0; i < 3; ++i) {
      part.start[i] = start[i] + step[i] * first;
      part.step[i] = step[i] * (last - first);
    }
    return part;
  }
};

// A polynomial in the share of a cell's part of a segment, from the lowest power up.
template <int kTerms>
struct Polynomial {
  Floats term[kTerms];

  // What runs from this to `high` across a cell, along an axis on which the segment has this start and step.
  VLUXY_HOT Polynomial<kTerms + 1> blend(const Polynomial& high, Floats start, Floats step) const {
    Polynomial<kTerms + 1> sum;
    for (int i = 0; i < kTerms; ++i) {
      const Floats change = high.term[i] - term[i], level = mul_add(change, start, term[i]);
      sum.term[i] = i == 0 ? level : level + sum.term[i];
      sum.term[i + 1] = change * step;
    }
    return sum;
  }
};

class March {
 public:
  static constexpr float kStill = 1e-30f;  // a step along an axis that is as good as none

  // The skyline settles most segments. Only the part that it leaves in doubt is taken cell by cell.
  static VLUXY_HOT bool enters(const TerrainGrid& grid, const Stretch& ray, bool is_from_outside) {
    const float across = larger(size_of(ray.step[0]), size_of(ray.step[2]));
    const int pieces = static_cast<int>(across * kOverlap * grid.per_stride) + 1;
    const float each = 1.0f / static_cast<float>(pieces), rise = size_of(ray.step[1]) * 0.5f * each * grid.steps;
    int first_air = is_from_outside ? -1 : pieces, last_solid = -1, first_unsure = pieces, last_unsure = -1;
    for (int done = 0; done < pieces; done += kLanes) {
      const Floats middle = min((to_floats(lane_numbers() + done) + 0.5f) * each, 1.0f);
      const Posts posts = grid.posts(ray.at(0, middle), ray.at(2, middle));
      const Floats y = ray.at(1, middle) * grid.steps, low = y - rise, high = y + rise;
      const uint32_t real = first_lanes(pieces - done).bits(), air = real & (low >= posts.top).bits();
      const uint32_t solid = real & ((high < posts.roof) & (low > posts.floor)).bits(), unsure = real & ~air & ~solid;
      first_air = air != 0 && first_air == pieces ? done + first_bit(air) : first_air;
      last_solid = solid != 0 ? done + last_bit(solid) : last_solid;
      if (first_air < last_solid) {
        return true;
      }
      first_unsure = unsure != 0 && first_unsure == pieces ? done + first_bit(unsure) : first_unsure;
      last_unsure = unsure != 0 ? done + last_bit(unsure) : last_unsure;
    }
    if (last_unsure < 0) {
      return false;
    }
    const Stretch rest =
        ray.between(static_cast<float>(first_unsure) * each, static_cast<float>(last_unsure + 1) * each);
    const bool follows_air = first_air < first_unsure, meets_solid = last_unsure < last_solid;
    return enters_a_cell(grid, rest, follows_air, meets_solid);
  }

 private:
  static constexpr float kOverlap = 1.02f;  // keeps a piece within its post's square, whatever the rounding
  // Rounding may swap air and solid where a segment leaves, but only within this factor.
  static constexpr float kLater = 1 + 0x1p-16f;

  static VLUXY_FN float size_of(float value) { return float_of(int_of(value) & INT32_MAX); }
  static VLUXY_FN float larger(float a, float b) { return a > b ? a : b; }

  // A segment along one axis, which is mirrored if the segment runs backwards.
  struct Axis {
    bool is_mirrored;
    float start, speed, pace;
    int first_plane, planes;  // the last that it has passed, and how many more it crosses

    VLUXY_FN Axis(float origin, float step)
        : is_mirrored(step < 0),
          start(is_mirrored ? -origin : origin),
          speed(size_of(step)),
          pace(1.0f / larger(speed, kStill)),
          first_plane(plane_before(start)),
          planes(plane_before(start + speed) - first_plane) {}

    static VLUXY_FN int plane_before(float place) {
      const int whole = static_cast<int>(place);
      return whole - (place < static_cast<float>(whole));
    }

    VLUXY_HOT Floats share_at(Floats plane) const { return (plane - start) * pace; }

    // Shares are compared, and not places, so that all cells agree on which plane comes first.
    VLUXY_HOT Floats plane_after(Floats share) const {
      const Floats nearest = rounded_down(start + min(share, 2.0f) * speed + 0.5f);
      return select(share_at(nearest) <= share, nearest + 1.0f, nearest);
    }
  };

  // Its cells are the one that it starts in, and one behind each plane of the grid that it crosses.
  static VLUXY_HOT bool enters_a_cell(const TerrainGrid& grid, const Stretch& ray, bool follows_air, bool meets_solid) {
    const Axis axes[3] = {{ray.start[0], ray.step[0]}, {ray.start[1], ray.step[1]}, {ray.start[2], ray.step[2]}};
    const int cells = 1 + axes[0].planes + axes[1].planes + axes[2].planes;
    Floats first_air = follows_air ? -1.0f : kInfinity, last_solid = meets_solid ? 2.0f : -kInfinity;
    for (int done = 0; done < cells; done += kLanes) {
      Ints number = min(lane_numbers() + done, Ints(cells - 1));
      Floats first = 0.0f, last = 1.0f;
      for (const Axis& axis : axes) {
        first = select(Ints(0) < number, axis.share_at(to_floats(number + axis.first_plane)), first);
        number = number + -axis.planes;
      }
      Points cell, start, step;
      for (int i = 0; i < 3; ++i) {
        const Floats plane = axes[i].plane_after(first);
        last = min(axes[i].share_at(plane), last);
        cell.axis[i] = clamped(axes[i].is_mirrored ? 0.0f - plane : plane - 1.0f, 0.0f, grid.cells[i] - 1);
      }
      first = min(first, 1.0f);
      for (int i = 0; i < 3; ++i) {
        start.axis[i] = ray.start[i] - cell.axis[i] + first * ray.step[i];
        step.axis[i] = (last - first) * ray.step[i];
      }
      const Polynomial<4> cubic = value_along(grid, cell, start, step);
      const auto& [c0, c1, c2, c3] = cubic.term;
      const Floats pivot = 0.0f - (c2 + flip(sqrt(max(c2 * c2 - 3.0f * c3 * c1, 0.0f)), c2));
      const Floats turns[4] = {0.0f, inner(pivot / (3.0f * c3)), inner(c1 / pivot), 1.0f};
      for (int i = 0; i < 4; ++i) {
        const Floats s = turns[i], share = i == 3 ? last : mul_add(last - first, s, first);
        const Mask is_solid = mul_add(mul_add(mul_add(c3, s, c2), s, c1), s, c0) > 0.0f;
        first_air = select(is_solid, first_air, min(first_air, share));
        last_solid = select(is_solid, max(last_solid, share), last_solid);
      }
      if (any(last_solid > -kInfinity) && any(last_solid > lowest(first_air) * kLater)) {
        return true;
      }
    }
    return false;
  }

  static VLUXY_HOT Floats inner(Floats share) { return select((share > 0.0f) & (share < 1.0f), share, 0.0f); }

  static VLUXY_HOT Polynomial<4> value_along(const TerrainGrid& grid, const Points& cell, const Points& start,
                                             const Points& step) {
    Floats values[8];
    grid.read_corners(cell, values);
    Polynomial<2> edges[4];
    for (int i = 0; i < 4; ++i) {
      edges[i] = Polynomial<1>{{values[2 * i]}}.blend({{values[2 * i + 1]}}, start.axis[2], step.axis[2]);
    }
    const Polynomial<3> low = edges[0].blend(edges[1], start.axis[1], step.axis[1]);
    return low.blend(edges[2].blend(edges[3], start.axis[1], step.axis[1]), start.axis[0], step.axis[0]);
  }
};

}  // namespace vluxy
