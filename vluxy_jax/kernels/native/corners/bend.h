// How sound arrives by a way round corners, as in kernels/bends.py, and how far it is worth following.
#pragma once

#include "corners/graph.h"
#include "search/laws.h"

namespace vluxy::corners {

// Reads one row of a table's columns into every lane.
struct OneRow {
  int64_t row;

  template <class Value>
  VLUXY_FN LanesOf<Value> operator()(const Column<Value>& column) const {
    return column[row];
  }
};

template <class Real>
VLUXY_FN Real steepness_of(Real wavelength) {
  return Real(40.0f) / max(wavelength, Real(1e-12f));
}

// `exp(x)` for an x that is not negative, within 3e-7 of it for each unit of x.
VLUXY_FN Floats growth(Floats x) { return two_to(x * 1.44269504f); }

// A path on the plan, as `Routes` in Python.
struct Routes {
  Floats detour;
  Doors<Floats> doors;
  Ints ends;

  static VLUXY_FN Routes none() { return {kInfinity, {}, kNone}; }
  // The way through doors is one only where it does go through some.
  VLUXY_FN Mask exist(int way) const { return way == 0 ? !(ends == kNone) : doors.are_any(); }
  static VLUXY_FN int32_t ends_of(int32_t first, int32_t last) { return static_cast<uint32_t>(first) << 16 | last; }
};

VLUXY_FN Routes select(Mask which, const Routes& a, const Routes& b) {
  return {select(which, a.detour, b.detour),
          {select(which, a.doors.walls, b.doors.walls), select(which, a.doors.loss_db, b.doors.loss_db)},
          select(which, a.ends, b.ends)};
}

// A listener's options that decide what a way round leaves of a sound.
struct Bending {
  Floats steepness, fade, occlusion, limit;

  // `routes` are from sources that are `across` away on the plan, `rise` above it, and `straight` away in all.
  template <class Law>
  VLUXY_FN Hits arrive(const Sources& sources, int32_t row, const Routes& routes, Floats across, Floats rise,
                       Floats straight) const {
    Floats detour = routes.detour;
    if (any(0.0f < abs(rise))) {
      const Floats both = length(across + detour, 0.0f, rise) + straight;
      detour = detour * ((across + across + detour) / select(both > 0.0f, both, 1.0f));
    }
    Floats loss = sqrt(steepness * detour + 1.0f);
    if (any(fade > 0.0f)) {
      loss = loss * growth(fade * detour);
    }
    const Floats path = straight + detour, walls = min(routes.doors.walls, limit);
    Floats loudness = Law::open_air(sources, OneRow{row}, path) / loss;
    if (any(routes.doors.loss_db > 0.0f)) {
      loudness = less_by(loudness, routes.doors.loss_db);
    }
    return {row, any(walls > 0.0f) ? loudness * muffle(occlusion, walls) : loudness, path, walls};
  }
};

// A listener who hears all that any of a crowd does.
struct Keenest {
  float level;  // Nothing quieter matters.
  float range, wavelength, fade, margin, lowest_y, highest_y;
  float through_a_door;  // the most that any shut door leaves

  // How loud a path must be, before its doors, to reach a `level`.
  VLUXY_FN float needed(int way, float level) const { return way > 0 && level > 0 ? level / through_a_door : level; }
};

// Bounds on how loud a source is along a path. They are squares, so that a test needs no root and no division.
struct Reach {
  float gain, power, floor, carry;  // as in `Envelope`, and how far a noise carries
  float longest;                    // no square: where a sound has faded out
  float steepness, fade, climb;

  static VLUXY_FN Reach endless() { return {kInfinity, kInfinity, kInfinity, kInfinity, kInfinity, 0, 0, 0}; }

  template <class Law>
  static VLUXY_FN Reach of(const Sources& sources, int32_t row, const Keenest& ear) {
    const Envelope envelope = Law::envelope(sources, OneRow{row});
    const auto square = [](float value) { return value * value * 1.0002f; };
    const float gain = lane_of(envelope.gain, 0), end = lane_of(envelope.end, 0), y = sources.position[row][1];
    Reach reach = {square(gain),
                   square(lane_of(envelope.power, 0)),
                   square(lane_of(envelope.floor, 0)),
                   kInfinity,
                   end > 0 && ear.level > 0 ? end * 1.0001f : kInfinity,
                   steepness_of(ear.wavelength),
                   ear.fade,
                   2 * max(ear.highest_y - y, y - ear.lowest_y)};
    if constexpr (std::is_same_v<Law, NoiseLaw>) {
      reach.floor = reach.gain;
      reach.carry = square(gain * ear.range);
    }
    return reach;
  }

  // Grows to bound another source too, wherever the loss is given.
  VLUXY_FN void include(const Reach& other) {
    gain = max(gain, other.gain), power = max(power, other.power), floor = max(floor, other.floor);
    carry = max(carry, other.carry), longest = max(longest, other.longest);
  }

  // At most `1 / share ** 2`. A difference in height makes a detour on the plan count for less.
  template <class Real>
  VLUXY_FN Real loss(Real length, Real detour) const {
    if (climb > 0) {
      detour = detour * (length / (length + climb));
    }
    const Real damped = detour * fade + 1.0f;
    return (detour * steepness + 1.0f) * damped * damped;
  }

  // Whether a path with this length and loss, or any that goes on from it, could be as loud as `level`.
  template <class Real, class Level>
  VLUXY_FN FlagOf<Real> matters(Real length, Real loss, Level level) const {
    const Real need = loss * (level * level), square = length * length;
    const auto is_faint = (gain < need) | ((power < need * square) & (floor < need));
    return !(is_faint | (carry < loss * square) | (longest < length));
  }

  // Nothing by such a path is louder. Where squares have run out of digits, that is all that can be said.
  VLUXY_FN float loudest(float length, float loss) const {
    const float square = min(max(power / (length * length), floor), gain) / loss;
    return square == square ? sqrt(square) + 1e-18f : kInfinity;
  }
};

}  // namespace vluxy::corners
