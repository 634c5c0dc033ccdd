// Lets the geometry of corners be written once, for a `Real` that is either lanes or a plain number.
#pragma once

#include <cmath>

#include "lanes/lanes.h"

namespace vluxy::corners {

using vluxy::abs, vluxy::max, vluxy::min, vluxy::select, vluxy::sqrt;

VLUXY_FN float abs(float a) { return fabsf(a); }
VLUXY_FN float sqrt(float a) { return sqrtf(a); }
VLUXY_FN float min(float a, float b) { return a < b ? a : b; }
VLUXY_FN float max(float a, float b) { return a > b ? a : b; }
VLUXY_FN float select(bool which, float a, float b) { return which ? a : b; }

template <class Real>
using FlagOf = std::conditional_t<std::is_same_v<Real, Floats>, Mask, bool>;

template <class Real>
VLUXY_FN FlagOf<Real> everywhere(bool flag) {
  if constexpr (std::is_same_v<Real, Floats>) {
    return Mask::everywhere(-int32_t{flag});
  } else {
    return flag;
  }
}

// A place or a step on the ground.
template <class Real>
struct Flat {
  Real x, z;

  VLUXY_FN Flat operator+(const Flat& other) const { return {x + other.x, z + other.z}; }
  VLUXY_FN Flat operator-(const Flat& other) const { return {x - other.x, z - other.z}; }
};

template <class A, class B>
VLUXY_FN auto dot(const Flat<A>& a, const Flat<B>& b) {
  return a.x * b.x + a.z * b.z;
}

// Positive if `b` points to the left of `a`.
template <class A, class B>
VLUXY_FN auto cross(const Flat<A>& a, const Flat<B>& b) {
  return a.x * b.z - a.z * b.x;
}

template <class Real>
VLUXY_FN Real norm(const Flat<Real>& a) {
  return sqrt(dot(a, a));
}

// How much longer two steps, of lengths `a` and `b`, are than their sum, of length `both`. Taking the lengths apart
// would cancel where the steps are in line.
template <class Real>
VLUXY_FN Real longer_by(const Flat<float>& first, const Flat<Real>& second, float a, Real b, Real both) {
  const Real along = dot(first, second), across = cross(first, second), product = b * a;
  const auto is_onward = along > 0.0f;
  const Real top = select(is_onward, across * across, product - along);
  const Real bottom = select(is_onward, product + along, Real(1.0f)) * (b + both + a);
  return max((top + top) / max(bottom, Real(1e-30f)), Real(0.0f));
}

}  // namespace vluxy::corners
