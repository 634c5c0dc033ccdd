// A shaft is the space swept by all the segments from a box of listeners to one source.
#pragma once

#include "search/bounds.h"

namespace vluxy {

// A shaft for each lane. `Kept` holds lanes so that one can be read back: a CPU aims sixteen shafts at once.
template <template <class> class Kept>
class ShaftsIn {
 public:
  VLUXY_FN ShaftsIn(const Boxes& listeners, const Points& source) {
    Floats span = 1e-12f;
    for (int i = 0; i < 3; ++i) {
      span = span + abs(listeners.low.axis[i] - source.axis[i]) + (listeners.high.axis[i] - listeners.low.axis[i]);
    }
    // Wide enough that no rounding lets a shaft miss a wall that one of its rays would count.
    const Floats slack = span * 4e-6f;
    for (int i = 0; i < 3; ++i) {
      low_[i].aim(source.axis[i], listeners.low.axis[i], 0.0f - slack);
      high_[i].aim(source.axis[i], listeners.high.axis[i], slack);
      hulls_.low.axis[i] = min(source.axis[i], listeners.low.axis[i]) - slack;
      hulls_.high.axis[i] = max(source.axis[i], listeners.high.axis[i]) + slack;
    }
    bottom_ = hulls_.low.axis[1];
    top_ = hulls_.high.axis[1];
  }

  // A box round each shaft.
  VLUXY_FN const Boxes& hulls() const { return hulls_; }
  VLUXY_FN Heights heights(int shaft) const { return {bottom_[shaft], top_[shaft]}; }

  // Which boxes one shaft touches.
  VLUXY_HOT Mask touches(int shaft, const Boxes& boxes) const {
    Floats enter = 0.0f, leave = 1.0f;
    for (int i = 0; i < 3; ++i) {
      low_[i].clip(shaft, boxes.high.axis[i], enter, leave);
      high_[i].clip(shaft, boxes.low.axis[i], enter, leave);
    }
    return enter <= leave;
  }

 private:
  // One side of a shaft passes the coordinate x at t = x * scale + shift: 0 at the source, and 1 at the listeners.
  struct Side {
    Kept<float> scale, shift;
    Kept<int32_t> widens, narrows;  // all ones or zero

    // `outwards` is the slack, with the sign of the way that this side faces.
    VLUXY_FN void aim(Floats source, Floats listeners, Floats outwards) {
      const Floats step = listeners - source;
      // A step of zero has no reciprocal. Lengthening it by less than the slack keeps the side outside the rays.
      scale = 1.0f / (step + flip(abs(outwards) * 0.25f, step));
      shift = (0.0f - (source + outwards)) * scale.all();
      narrows = (bits_of(step) ^ bits_of(outwards)) >> 31;
      widens = narrows.all() ^ -1;
    }

    // Keeps the part of the shaft in which this side is beyond the facing side of each box.
    VLUXY_HOT void clip(int shaft, Floats face, Floats& enter, Floats& leave) const {
      const Floats t = mul_add(face, scale[shaft], shift[shaft]);
      enter = select(Mask::everywhere(widens[shaft]), max(enter, t), enter);
      leave = select(Mask::everywhere(narrows[shaft]), min(leave, t), leave);
    }
  };

  Side low_[3], high_[3];
  Boxes hulls_;
  Kept<float> bottom_, top_;
};

}  // namespace vluxy
