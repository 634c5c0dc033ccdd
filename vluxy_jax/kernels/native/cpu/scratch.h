// Memory that is kept between ticks, so that a tick neither allocates nor faults pages in.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace vluxy {

// An array that only grows, and whose contents mean nothing until they are written.
template <class Value>
class Scratch {
 public:
  Value* reserve(int64_t size) {
    if (size > capacity_) {
      capacity_ = 0;
      data_.reset(new Value[size]);
      capacity_ = size;
    }
    return data_.get();
  }

  Value* data() const { return data_.get(); }
  Value& operator[](int64_t i) const { return data_[i]; }

 private:
  std::unique_ptr<Value[]> data_;
  int64_t capacity_ = 0;
};

// Borrows a `Value` from a pool that holds as many as were ever in use at once.
template <class Value>
class Borrowed {
 public:
  Borrowed() {
    const std::lock_guard lock(pool().mutex);
    if (pool().idle.empty()) {
      // Room to give it back is made now, because a destructor must not fail.
      pool().idle.reserve(++pool().made);
      value_ = std::make_unique<Value>();
    } else {
      value_ = std::move(pool().idle.back());
      pool().idle.pop_back();
    }
  }

  ~Borrowed() {
    const std::lock_guard lock(pool().mutex);
    pool().idle.push_back(std::move(value_));
  }

  Value& operator*() const { return *value_; }
  Value* operator->() const { return value_.get(); }

 private:
  struct Pool {
    std::mutex mutex;
    std::vector<std::unique_ptr<Value>> idle;
    size_t made = 0;
  };

  // Never destroyed: XLA's threads may still be at work when the process exits.
  static Pool& pool() {
    static Pool* const pool = new Pool;
    return *pool;
  }

  std::unique_ptr<Value> value_;
};

}  // namespace vluxy
