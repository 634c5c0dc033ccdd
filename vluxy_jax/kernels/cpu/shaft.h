// The space swept by all the segments from a box of listeners to one source.
#pragma once

#include <cmath>

#include "box.h"

namespace vluxy {

class Shaft {
 public:
  Shaft(const Box& listeners, const float (&source)[3]) {
    float span = 1e-12f;
    for (int i = 0; i < 3; ++i) {
      span += std::abs(listeners.low[i] - source[i]) + listeners.extent(i);
    }
    // Wide enough that no rounding lets the shaft miss a wall that one of its rays would count.
    const float slack = 4e-6f * span;
    for (int i = 0; i < 3; ++i) {
      low_[i] = Side(source[i] - slack, listeners.low[i] - source[i], slack, -1);
      high_[i] = Side(source[i] + slack, listeners.high[i] - source[i], slack, 1);
    }
  }

  // Which of a block of sixteen boxes it touches.
  Mask touches(const float* block) const {
    Floats enter = 0.0f, leave = 1.0f;
    for (int i = 0; i < 3; ++i) {
      low_[i].clip(Floats::load(block + (3 + i) * kLanes), enter, leave);
      high_[i].clip(Floats::load(block + i * kLanes), enter, leave);
    }
    return enter <= leave;
  }

 private:
  // One side of the shaft is at start + t * step, with t from 0 at the source to 1 at the listeners.
  class Side {
   public:
    Side() = default;
    Side(float start, float step, float slack, float outwards) : start_(start) {
      step = std::abs(step) < slack ? outwards * slack : step;
      scale_ = 1 / step;
      widens_ = Floats(step * outwards) > 0.0f;
    }

    // Keeps the part of the shaft in which this side is beyond the facing side of each box.
    void clip(Floats face, Floats& enter, Floats& leave) const {
      const Floats t = (face - start_) * scale_;
      enter = select(widens_, max(enter, t), enter);
      leave = select(widens_, leave, min(leave, t));
    }

   private:
    float start_;
    float scale_;
    Mask widens_;
  };

  Side low_[3], high_[3];
};

}  // namespace vluxy
