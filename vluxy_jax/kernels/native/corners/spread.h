// The shortest paths from one source to the corners, as far as they matter. Each device keeps its own queue of the
// corners whose paths have become shorter, and calls `leave` for each until there are none.
#pragma once

#include "corners/call.h"
#include "corners/legs.h"

namespace vluxy::corners {

// The best path to a corner so far. Its detour orders paths as their length would, with far less rounding.
struct alignas(16) Path {
  float detour = kInfinity;
  float walls = 0;
  int32_t previous = kNone;
  uint16_t first = 0;
  bool is_shut = false;  // A door is on it.
  bool is_waiting = false;
};

class Spread {
 public:
  // `paths` has an empty one for each corner.
  VLUXY_FN Spread(const Question& question, int32_t row, const Reach& reach, const Keenest& ear, Path* paths)
      : view_(question.graph, question.place_of(row), *question.source_margin, question.sources.part[row], kSource),
        graph_(question.graph),
        source_(question.place_of(row)),
        reach_(reach),
        ear_(ear),
        is_taut_(!view_.is_against_a_wall() && !question.has_slack_paths(ear)),
        paths_(paths) {}

  VLUXY_FN bool starts_against_a_wall() const { return view_.is_against_a_wall(); }

  // The source's own legs to every `stride`-th corner in view. `see(corner, path)` is told of those that are clear.
  template <class See>
  VLUXY_FN void look(int first, int stride, const See& see) const {
    for (int32_t turn = view_.turns.first + first; turn < view_.turns.stop; turn += stride) {
      if (!reach_.matters(view_.nearest_from(turn), 1.0f, ear_.level)) {
        return;
      }
      const int32_t corner = view_.corner(turn);
      const Flat<float> step = graph_.corners.data[corner].from(source_);
      if (view_.is_against_a_wall() && (view_.repeats(turn) || !reach_.matters(norm(step), 1.0f, ear_.level))) {
        continue;
      }
      if (const Leg<float> leg = view_.leg(turn); leg.is_clear) {
        see(corner, Path{0, leg.walls, kNone, static_cast<uint16_t>(corner), leg.is_shut, true});
      }
    }
  }

  VLUXY_FN bool allows(int way, int32_t corner, const Path& path) const {
    return (way > 0 || !path.is_shut) && graph_.has_corner(corner, way);
  }

  // The last leg of a path.
  VLUXY_FN Flat<float> heading(const Corner& corner, const Path& path) const {
    if (path.previous < 0) {
      return corner.from(source_);
    }
    const Corner& before = graph_.corners.data[path.previous];
    return corner.from({before.x, before.z}) - Flat<float>{before.fine_x, before.fine_z};
  }

  // Tries the links by which a path could go on from a corner, a lane each. `keep(corner, path)` is given each
  // path that is the best so far.
  template <class Keep>
  VLUXY_FN void leave(int way, int32_t number, const Path& path, const Keep& keep) const {
    const Corner& corner = graph_.corners.data[number];
    const Flat<float> offset = corner.from(source_);
    const float straight = norm(offset), side = cross(corner.away(), heading(corner, path));
    if (is_taut_ && path.previous == kNone && !corner.is_grazed_by(offset, straight)) {
      return;
    }
    const float level = ear_.needed(way, ear_.level);
    const Range links = graph_.links_of(number, is_taut_ && side > kGraze, !is_taut_ || side > -kGraze);
    for (int32_t first = links.first; first < links.stop; first += kLanes) {
      const auto read = [&](LinkColumn column) { return load_lanes(graph_.link_column(column) + first); };
      const Flat<Floats> step = {read(kLinkX), read(kLinkZ)};
      const Floats beyond = norm(Flat<Floats>{step.x + offset.x, step.z + offset.z});
      const Floats detour = longer_by(offset, step, straight, read(kLinkLength), beyond) + path.detour;
      const Floats length = beyond + detour;
      const Mask matters = first_lanes(links.stop - first) & reach_.matters(length, reach_.loss(length, detour), level);
      in_each_lane(matters, detour,
                   [&](int lane, float detour) { follow(way, first + lane, number, path, detour, keep); });
    }
  }

 private:
  template <class Keep>
  VLUXY_FN void follow(int way, int32_t link, int32_t from, const Path& before, float detour, const Keep& keep) const {
    const auto whole = [&](LinkColumn column) { return int_of(graph_.link_column(column)[link]); };
    const int32_t corner = graph_.corners.place(whole(kLinkCorner));
    if (!(detour < paths_[corner].detour)) {
      return;
    }
    Path path = {detour, before.walls, from, before.first, before.is_shut, true};
    if (graph_.ways > 1) {
      graph_.for_each_shut_door(whole(kLinkDoors), [&](const Edge&, float weight, bool counts) {
        path.is_shut = true;
        path.walls += counts ? weight : 0;
      });
    }
    if (allows(way, corner, path)) {
      keep(corner, path);
    }
  }

  Viewpoint view_;
  const Graph& graph_;
  Flat<float> source_;
  Reach reach_;
  Keenest ear_;
  bool is_taut_;
  Path* paths_;
};

}  // namespace vluxy::corners
