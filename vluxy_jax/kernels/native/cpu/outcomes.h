// Tiles finish in spatial order, which is random in the rows. Writing one record for each place, and splitting the
// records into columns afterwards, touches a quarter as many cache lines as writing the columns would.
#pragma once

#include "cpu/columns.h"
#include "cpu/scratch.h"
#include "cpu/team.h"
#include "search/laws.h"

namespace vluxy {

class Outcomes {
 public:
  // Unless `all_written`, the places that no tile will write are made silent.
  void prepare(int64_t listeners, int64_t k, bool all_written) {
    k_ = k;
    size_ = listeners * k;
    records_.reserve(size_);
    if (!all_written) {
      std::fill_n(records_.data(), size_, Record{-1, 0, kInfinity, 0});
    }
  }

  void expect(const Row<int32_t>& listeners) const {
    for (int lane = 0; lane < kLanes; ++lane) {
      __builtin_prefetch(&records_[listeners[lane] * k_], 1, 2);
    }
  }

  void write(const Row<int32_t>& listeners, int count, int64_t place, const Hits& hits) const {
    const Row<int32_t> row = hits.row;
    const Row<float> loudness = max(hits.loudness, 0.0f), distance = hits.distance, walls = hits.walls;
    Record records[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      records[lane] = {row[lane], loudness[lane], distance[lane], walls[lane]};
    }
    for (int lane = 0; lane < count; ++lane) {
      records_[listeners[lane] * k_ + place] = records[lane];
    }
  }

  void publish(const Results& results, const Team& team) const {
    team.for_runs(size_, kPlacesPerRun, [&](int64_t begin, int64_t end) {
      split(records_.data() + begin, end - begin, results.row + begin, results.loudness + begin,
            results.distance + begin, results.walls + begin);
    });
  }

 private:
  static constexpr int64_t kPlacesPerRun = 1 << 15;

  struct alignas(16) Record {
    int32_t row;
    float loudness, distance, walls;
  };

  static void split(const Record* __restrict records, int64_t count, int32_t* __restrict row,
                    float* __restrict loudness, float* __restrict distance, float* __restrict walls) {
    for (int64_t i = 0; i < count; ++i) {
      row[i] = records[i].row;
      loudness[i] = records[i].loudness;
      distance[i] = records[i].distance;
      walls[i] = records[i].walls;
    }
  }

  Scratch<Record> records_;
  int64_t size_ = 0;
  int64_t k_ = 1;
};

}  // namespace vluxy
