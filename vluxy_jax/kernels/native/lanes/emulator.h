// The functions of card.h on a CPU, so that a machine with no card can test the CUDA kernels. Each thread of a warp
// is a fibre, which runs until it needs the others.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <stdexcept>

#include "cpu/denormals.h"
#include "lanes/fibres.h"
#include "xla/ffi/api/ffi.h"

namespace vluxy::warp {

constexpr int kThreads = 32;

using Context = xla::ffi::ThreadPool;
using Stream = xla::ffi::ThreadPool;

class Emulator {
 public:
  enum class Meeting { kBallot, kShuffle, kSync, kHighest, kLowest, kEnd };

  static inline thread_local Emulator* current = nullptr;

  // Runs one warp. Threads take turns in rising order or in falling order, so that a missing `sync` shows in one.
  void run(std::function<void()> work, bool rising) {
    current = this;
    work_ = std::move(work);
    flip_ = rising ? 0 : kThreads - 1;
    turn_ = 0;
    fibres_.switch_to(0);
    if (has_diverged_) {
      throw std::logic_error("the threads of a warp reached different intrinsics");
    }
  }

  int lane() const { return turn_ ^ flip_; }

  // Waits for every thread to come to the same kind of meeting, and gives the value that each brought.
  const int32_t* meet(Meeting kind, int32_t own) {
    // Two tables take turns, since the first thread goes on to the next meeting before the others have read this one.
    int32_t* values = values_[table_];
    values[lane()] = own;
    has_diverged_ = turn_ > 0 && kind != kind_;
    kind_ = kind;
    turn_ = (turn_ + 1) % kThreads;
    table_ ^= turn_ == 0;
    fibres_.switch_to(has_diverged_ || (turn_ == 0 && kind == Meeting::kEnd) ? fibres_.kCaller : turn_);
    return values;
  }

 private:
  Fibres<kThreads> fibres_{[this] {
    work_();
    meet(Meeting::kEnd, 0);
  }};
  std::function<void()> work_;
  int32_t values_[2][kThreads];
  int table_ = 0;
  int turn_ = 0;
  int flip_ = 0;
  Meeting kind_ = Meeting::kEnd;
  bool has_diverged_ = false;
};

inline int lane() { return Emulator::current->lane(); }

inline int count_bits(uint32_t bits) { return __builtin_popcount(bits); }
inline int first_bit(uint32_t bits) { return __builtin_ctz(bits); }
inline int last_bit(uint32_t bits) { return 31 - __builtin_clz(bits); }

inline uint32_t ballot(bool own) {
  const int32_t* values = Emulator::current->meet(Emulator::Meeting::kBallot, uint32_t{own} << lane());
  return std::accumulate(values, values + kThreads, 0, std::bit_or<>());
}

inline int32_t shuffle(int32_t own, int from) {
  return Emulator::current->meet(Emulator::Meeting::kShuffle, own)[from];
}

inline void sync() { Emulator::current->meet(Emulator::Meeting::kSync, 0); }

inline int32_t highest(int32_t own) {
  const int32_t* values = Emulator::current->meet(Emulator::Meeting::kHighest, own);
  return std::accumulate(values, values + kThreads, own, [](int32_t a, int32_t b) { return std::max(a, b); });
}

inline int32_t lowest(int32_t own) {
  const int32_t* values = Emulator::current->meet(Emulator::Meeting::kLowest, own);
  return std::accumulate(values, values + kThreads, own, [](int32_t a, int32_t b) { return std::min(a, b); });
}

// So small a card that the tests' small scenes meet every size of tile.
inline int64_t enough_warps() { return 4; }

template <class Kernel>
void launch(Stream, uint32_t warps, const Kernel& kernel) {
  const Denormals denormals(Denormals::kKept);
  const auto memory = std::make_unique<typename Kernel::Memory>();
  Emulator emulator;
  for (uint32_t number = 0; number < warps; ++number) {
    std::memset(static_cast<void*>(memory.get()), 0x7B, sizeof *memory);  // A card does not clear it either.
    emulator.run([&] { kernel.run(number, *memory); }, number % 2 == 0);
  }
}

}  // namespace vluxy::warp
