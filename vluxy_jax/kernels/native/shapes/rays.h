// What every shape is asked: whether rays enter it. The lanes may be rays or walls, and the bits are the same.
#pragma once

#include "lanes/lanes.h"

namespace vluxy {

// The walls in a leaf of the wall index, and the children of its nodes.
constexpr int kWidth = 16;

struct Points {
  Floats axis[3];
};

struct Rays {
  Points origin;
  Floats length;
  Floats counted;  // the length less the margin
};

// The lowest and highest that some rays go.
struct Heights {
  float bottom, top;
};

// The fields of a leaf's weights.
enum WeightField { kCoarseWeight, kFineWeight };

// Which of a listener's two margins applies to a shape.
enum Margin { kWallMargin, kOutlineMargin };

// Reads the fields of one wall into every lane.
struct OneWall {
  const float* fields;
  VLUXY_FN float one(int field) const { return fields[field * kWidth]; }
  VLUXY_FN Floats operator[](int field) const { return one(field); }
};

// An array of four-byte words that the walls of a table share. Whatever is read from it may be out of range.
struct SharedArray {
  const void* data = nullptr;
  int64_t size = 0;

  template <class Word>
  VLUXY_FN const Word* as() const {
    return static_cast<const Word*>(data);
  }
};

constexpr int kMostSharedArrays = 2;

struct Target {
  float position[3];
  int32_t part;

  VLUXY_FN Points everywhere() const { return {{position[0], position[1], position[2]}}; }
};

struct Ray {
  float origin[3];
  float length;
  float counted;
  float limit;
  int32_t body;

  VLUXY_FN bool can_meet_walls() const { return limit > 0 && counted > 0 && length < kInfinity; }
  VLUXY_FN Rays everywhere() const { return {{{origin[0], origin[1], origin[2]}}, length, counted}; }
};

// The two parts of a sum of weights. Each is exact, so the order of adding cannot matter.
struct Weight {
  float coarse = 0;
  float fine = 0;

  VLUXY_FN void operator+=(Weight more) {
    coarse += more.coarse;
    fine += more.fine;
  }

  VLUXY_FN float up_to(float limit) const { return limit > 0 && limit < coarse + fine ? limit : coarse + fine; }
};

// A `Weight` for each lane.
struct WallSum {
  Floats coarse = 0.0f;
  Floats fine = 0.0f;

  template <class Weights>
  VLUXY_FN void add(Mask lanes, Weights weights) {
    coarse = select(lanes, coarse + weights[kCoarseWeight], coarse);
    fine = select(lanes, fine + weights[kFineWeight], fine);
  }

  VLUXY_FN void add(Mask lanes, Weight weight) {
    coarse = select(lanes, coarse + weight.coarse, coarse);
    fine = select(lanes, fine + weight.fine, fine);
  }
};

// Rays whose origin is in the frame of the walls.
template <class Shape, class Walls>
VLUXY_FN Rays localized(Walls walls, const Rays& rays) {
  return {Shape::localize(walls, rays.origin), rays.length, rays.counted};
}

// Whether rays from their origin in the world enter walls, given the `target` in the frame of the walls.
template <class Shape, class Walls>
VLUXY_FN Mask enters(Walls walls, const Rays& rays, const Points& target) {
  return Shape::is_entered(walls, localized<Shape>(walls, rays), target);
}

}  // namespace vluxy
