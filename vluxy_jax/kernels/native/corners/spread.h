// The shortest paths from one source to the corners, as far as they matter. Each device keeps its own queue of the
// corners whose paths have become shorter, and calls `leave` for each until there are none.
#pragma once

#include "corners/call.h"
#include "corners/legs.h"

namespace vluxy::corners {

// The best path to a corner so far. Its detour orders paths as their length would, with far less rounding.
// It fits in one load of a card, since a loss is kept as a count of 2**-20 dB, up to one that leaves nothing.
struct alignas(16) Path {
  static constexpr uint16_t kNoCorner = 0xFFFF;

  float detour = kInfinity;
  float walls = 0;
  uint16_t previous = kNoCorner, first = 0;
  uint32_t loss_steps : 30;
  uint32_t is_shut : 1;  // A door is on it.
  uint32_t is_waiting : 1;

  VLUXY_FN Path() : loss_steps(0), is_shut(false), is_waiting(false) {}
  VLUXY_FN bool has_bent() const { return previous != kNoCorner; }
  VLUXY_FN Doors<float> doors() const { return {walls, loss_steps * 0x1p-20f}; }

  VLUXY_FN void pass(const Doors<float>& doors) {
    walls += doors.walls;
    const uint32_t steps = loss_steps + static_cast<uint32_t>(min(max(doors.loss_db, 0.0f), 1024.0f) * 0x1p20f);
    loss_steps = steps < 1u << 30 ? steps : (1u << 30) - 1;
  }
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
        Path path;
        path.detour = 0, path.first = static_cast<uint16_t>(corner), path.is_shut = leg.is_shut, path.is_waiting = true;
        if (leg.is_shut) {
          path.pass(leg.doors);
        }
        see(corner, path);
      }
    }
  }

  VLUXY_FN bool allows(int way, int32_t corner, const Path& path) const {
    return (way > 0 || !path.is_shut) && graph_.has_corner(corner, way);
  }

  // The last leg of a path.
  VLUXY_FN Flat<float> heading(const Corner& corner, const Path& path) const {
    if (!path.has_bent()) {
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
    if (is_taut_ && !path.has_bent() && !corner.is_grazed_by(offset, straight)) {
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
    Path path = before;
    path.detour = detour, path.previous = static_cast<uint16_t>(from), path.is_waiting = true;
    if (graph_.ways > 1) {
      graph_.for_each_shut_door(whole(kLinkDoors), [&](const Edge&, Doors<float> door, bool counts) {
        path.is_shut = true;
        if (counts) {
          path.pass(door);
        }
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
