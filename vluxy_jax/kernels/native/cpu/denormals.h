// Sets for a while how a thread treats denormals. XLA takes them as zero on a CPU and keeps them on a GPU, and each
// kernel does as XLA does beside it.
#pragma once

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

#include <cstdint>

namespace vluxy {

class Denormals {
 public:
  enum Treatment { kKept, kFlushed };

  explicit Denormals(Treatment treatment) : saved_(get()) {
    set(treatment == kFlushed ? saved_ | kFlush : saved_ & ~kFlush);
  }
  ~Denormals() { set(saved_); }

 private:
#if defined(__SSE2__)
  static constexpr uint64_t kFlush = 0x8040;
  static uint64_t get() { return _mm_getcsr(); }
  static void set(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr uint64_t kFlush = 1 << 24;
  static uint64_t get() {
    uint64_t mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  static constexpr uint64_t kFlush = 0;
  static uint64_t get() { return 0; }
  static void set(uint64_t) {}
#endif
  uint64_t saved_;
};

}  // namespace vluxy
