// Shares loops out over XLA's thread pool.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <thread>

#include "cpu/denormals.h"

namespace vluxy {

class Team {
 public:
  using Schedule = std::function<void(std::function<void()>)>;

  // The calling thread alone.
  Team() = default;
  Team(int64_t size, Schedule schedule) : size_(std::max<int64_t>(size, 1)), schedule_(std::move(schedule)) {}

  int64_t size() const { return size_; }

  // Calls `work(begin, end)` on runs of `grain` items. The caller works too, and waits only for runs that have
  // started, so a busy pool cannot deadlock it.
  template <class Work>
  void for_runs(int64_t items, int64_t grain, const Work& work) const {
    const int64_t runs = (items + grain - 1) / grain;
    if (runs <= 1 || size_ == 1) {
      for (int64_t begin = 0; begin < items; begin += grain) {
        work(begin, std::min(begin + grain, items));
      }
      return;
    }
    const auto progress = std::make_shared<Progress>();
    const auto help = [progress, runs, items, grain, &work] {
      const Denormals denormals(Denormals::kFlushed);
      for (int64_t run; (run = progress->next.fetch_add(1)) < runs; progress->done.fetch_add(1)) {
        try {
          work(run * grain, std::min((run + 1) * grain, items));
        } catch (const std::bad_alloc&) {
          progress->out_of_memory = true;
        }
      }
    };
    for (int64_t helper = 1; helper < std::min(size_, runs); ++helper) {
      schedule_(help);
    }
    help();
    while (progress->done.load() < runs) {
      std::this_thread::yield();
    }
    if (progress->out_of_memory) {
      throw std::bad_alloc();
    }
  }

 private:
  struct Progress {
    std::atomic<int64_t> next{0};
    std::atomic<int64_t> done{0};
    std::atomic<bool> out_of_memory{false};
  };

  int64_t size_ = 1;
  Schedule schedule_;
};

template <class Pool>
Team team_of(Pool& pool, int32_t most_threads) {
  const int64_t size = most_threads > 0 ? std::min<int64_t>(most_threads, pool.num_threads()) : pool.num_threads();
  return Team(size, [&pool](std::function<void()> task) { pool.Schedule(std::move(task)); });
}

}  // namespace vluxy
