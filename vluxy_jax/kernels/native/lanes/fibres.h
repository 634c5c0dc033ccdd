// Stacks that one thread switches between. `swapcontext` makes a system call each time, so contexts only start them.
// Whoever includes this first undefines _FORTIFY_SOURCE, whose `longjmp` refuses to change stacks.
#pragma once

#include <setjmp.h>
#include <ucontext.h>

#include <functional>
#include <memory>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
// The sanitizer would make a system call at each of the library's jumps, and forget the stack's red zones.
#define VLUXY_MARK(place) __builtin_setjmp(reinterpret_cast<void**>(place))
#define VLUXY_JUMP(place) __builtin_longjmp(reinterpret_cast<void**>(place), 1)
#else
#define VLUXY_MARK(place) _setjmp(place)
#define VLUXY_JUMP(place) _longjmp(place, 1)
#endif

namespace vluxy {

template <int kCount>
class Fibres {
 public:
  // The stack that the thread began on.
  static constexpr int kCaller = kCount;

  // Each fibre calls `step` again and again. None is ever unwound, so `step` must own nothing when it switches away.
  explicit Fibres(std::function<void()> step) : step_(std::move(step)) { fibres_[kCaller].has_started = true; }

#if defined(__SANITIZE_ADDRESS__)
  ~Fibres() { ASAN_UNPOISON_MEMORY_REGION(stacks_.get(), kCount * kStackBytes); }
#endif

  __attribute__((noinline, no_sanitize_address)) void switch_to(int number) {
    if (VLUXY_MARK(fibres_[running_].place) == 0) {
      leave_for(number);
    }
    arrive();
  }

 private:
  static constexpr size_t kStackBytes = (128 << 10) + 192;  // not a power of two, which would share the cache's sets

  struct Fibre {
    jmp_buf place;
    bool has_started = false;
    const void* stack = nullptr;
    size_t bytes = 0;
  };

  static inline thread_local Fibres* starting_ = nullptr;

  __attribute__((noinline, no_sanitize_address)) void leave_for(int number) {
    Fibre& next = fibres_[number];
    left_ = running_;
    running_ = number;
    if (next.has_started) {
      announce(next);
      VLUXY_JUMP(next.place);
    }
    next.has_started = true;
    getcontext(&context_);
    next.stack = context_.uc_stack.ss_sp = &stacks_[running_ * kStackBytes];
    next.bytes = context_.uc_stack.ss_size = kStackBytes;
    starting_ = this;
    makecontext(&context_, start, 0);
    announce(next);
    setcontext(&context_);
  }

  static void start() {
    Fibres& self = *starting_;
    for (self.arrive();;) {
      self.step_();
    }
  }

#if defined(__SANITIZE_ADDRESS__)
  void announce(const Fibre& next) { __sanitizer_start_switch_fiber(&fake_stacks_[left_], next.stack, next.bytes); }
  void arrive() {
    __sanitizer_finish_switch_fiber(fake_stacks_[running_], &fibres_[left_].stack, &fibres_[left_].bytes);
  }
  void* fake_stacks_[kCount + 1] = {};
#else
  void announce(const Fibre&) {}
  void arrive() {}
#endif

  std::function<void()> step_;
  std::unique_ptr<char[]> stacks_{new char[kCount * kStackBytes]};
  Fibre fibres_[kCount + 1];
  ucontext_t context_;
  int running_ = kCaller;
  int left_ = kCaller;
};

}  // namespace vluxy
