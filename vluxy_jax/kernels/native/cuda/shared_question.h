// A warp keeps its world's question in shared memory. In registers, it would crowd out the search.
#pragma once

#include <new>

#include "corners/spread.h"
#include "cuda/launch.h"

namespace vluxy::corners {

struct SharedQuestion {
  alignas(Question) char question[sizeof(Question)];
  const Keenest* ear;
  Path* paths;

  VLUXY_FN const Question& read(const Slice& slice, const Form& form, uint32_t warp) {
    if (warp::lane() == 0) {
      auto reader = slice.reader(warp);
      new (question) Question(slice.call, form, reader);
      reader(ear, paths);
    }
    warp::sync();
    return *reinterpret_cast<const Question*>(question);
  }
};

}  // namespace vluxy::corners
