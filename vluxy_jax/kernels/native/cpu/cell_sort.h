// Sorts listeners by the cell of the plan in which they stand.
#pragma once

#include <numeric>
#include <vector>

#include "corners/call.h"
#include "cpu/columns.h"
#include "cpu/scratch.h"
#include "cpu/team.h"

namespace vluxy::corners {

// A way round can tie with another only at a loudness of 0, or for a wave so long that a detour may cost nothing.
constexpr float kLongWave = 1e4f;

// Some listeners, as one who hears all that they do.
struct Ears {
  Flat<float> low, high;
  float level;
};

class CellSort {
 public:
  // What is read of every listener, so that it need not be fetched by row.
  struct alignas(16) Record {
    float x, z;
    float floor;  // the loudness of its weakest result
    int32_t row;
  };

  // Listeners who share a cell.
  struct Party {
    int32_t cell, first, stop;
    Ears ears = {};
  };

  // Leaves out those to whom no way round could matter.
  void sort(const Question& question, const Team& team) {
    make_parties(question);
    team.for_runs(parties.size(), kPartiesPerRun, [&](int64_t begin, int64_t end) {
      for (Party* party = &parties[begin]; party != parties.data() + end; ++party) {
        party->ears = ears_of(question, &records[party->first], party->stop - party->first);
      }
    });
  }

  static Ears ears_of(const Question& question, const Record* records, int count) {
    const Listeners& listeners = question.audience.listeners;
    Ears ears = {{kInfinity, kInfinity}, {-kInfinity, -kInfinity}, kInfinity};
    float floor = kInfinity;
    for (const Record* record = records; record != records + count; ++record) {
      ears.low = {min(ears.low.x, record->x), min(ears.low.z, record->z)};
      ears.high = {max(ears.high.x, record->x), max(ears.high.z, record->z)};
      floor = min(floor, record->floor);
    }
    for (int i = 0; i < (listeners.threshold.size == 1 ? 1 : count); ++i) {
      ears.level = min(listeners.threshold[records[i].row], ears.level);
    }
    ears.level = max(ears.level, floor);
    return ears;
  }

  Scratch<Record> records;
  std::vector<Party> parties;
  Keenest keenest;

 private:
  static constexpr int64_t kCellsWorthAListener = 16;
  static constexpr int32_t kLargestParty = 4096;
  static constexpr int64_t kPartiesPerRun = 1024;

  void make_parties(const Question& question) {
    const Audience& audience = question.audience;
    const int64_t listeners = audience.listeners.position.size;
    const int32_t cells = question.graph.columns * question.graph.rows;
    const float none = 0;
    const int64_t stride = audience.wants_all_pairs() ? 0 : audience.places;
    const float* floors = stride == 0 ? &none : audience.loudness + stride - 1;
    find_cells(question, floors, stride, cells);
    const auto record = [=, position = audience.listeners.position](int32_t row) {
      const float* at = position[row];
      return Record{at[0], at[2], floors[row * stride], row};
    };
    records.reserve(listeners + kLanes);
    parties.clear();
    if (listeners * kCellsWorthAListener < cells) {
      starts_.resize(listeners);
      std::iota(starts_.begin(), starts_.end(), 0);
      std::sort(starts_.begin(), starts_.end(), [&](int32_t a, int32_t b) { return cell_[a] < cell_[b]; });
      for (int32_t place = 0; place < listeners && cell_[starts_[place]] < cells; ++place) {
        records[place] = record(starts_[place]);
        if (parties.empty() || parties.back().cell != cell_[starts_[place]]) {
          parties.push_back({cell_[starts_[place]], place, place});
        }
        ++parties.back().stop;
      }
      return;
    }
    starts_.assign(cells + 3, 0);
    for (int64_t row = 0; row < listeners; ++row) {
      ++starts_[cell_[row] + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (int32_t row = 0; row < listeners; ++row) {
      Record* place = &records[starts_[cell_[row] + 1]++];
      __builtin_prefetch(place + 4, 1, 1);
      *place = record(row);
    }
    for (int32_t cell = 0; cell < cells; ++cell) {
      for (int32_t first = starts_[cell]; first < starts_[cell + 1]; first += kLargestParty) {
        parties.push_back({cell, first, std::min(first + kLargestParty, starts_[cell + 1])});
      }
    }
  }

  void find_cells(const Question& question, const float* floors, int64_t stride, int32_t nowhere) {
    const Audience& audience = question.audience;
    const Graph& graph = question.graph;
    const Listeners& listeners = audience.listeners;
    const Column<float>& gain = question.sources.gain;
    const float loudest = *std::max_element(gain.data, gain.data + gain.size);
    cell_.reserve(listeners.position.size + kLanes);
    Floats level = kInfinity, range = 0.0f, wavelength = 0.0f, fade = kInfinity, margin = 0.0f, occlusion = 0.0f;
    Floats lowest_y = kInfinity, highest_y = -kInfinity;
    for (int64_t first = 0; first < listeners.position.size; first += kLanes) {
      const auto read = [first](const auto& column) { return column.size == 1 ? column[0] : run_at(column, first); };
      const auto [x, y, z] = run_at(listeners.position, first).axis;
      // With more than one place, the floor is left out: it is seldom above the threshold.
      const Floats floor = stride == 1 ? read(Column<float>{floors, listeners.position.size}) : Floats(0.0f);
      Mask live = first_lanes(listeners.position.size - first) & graph.is_on_plan(x, y, z);
      if (!audience.wants_all_pairs()) {
        const Mask may_tie = (floor <= 0.0f) | (read(audience.wavelength) > kLongWave);
        live = live & !audience.hears_only_straight(graph, read) & ((floor < loudest) | may_tie);
      }
      const Ints cell = truncate(to_floats(graph.row_of(z)) * static_cast<float>(graph.columns)) + graph.column_of(x);
      select(live, cell, Ints(nowhere)).store(&cell_[first]);
      level = min(select(live, max(floor, read(listeners.threshold)), kInfinity), level);
      range = max(select(live, read(listeners.range), 0.0f), range);
      wavelength = max(select(live, read(audience.wavelength), 0.0f), wavelength);
      fade = min(select(live, read(audience.fade), kInfinity), fade);
      margin = max(select(live, read(listeners.outline_margin), 0.0f), margin);
      occlusion = max(select(live, read(listeners.occlusion), 0.0f), occlusion);
      lowest_y = min(select(live, y, kInfinity), lowest_y);
      highest_y = max(select(live, y, -kInfinity), highest_y);
    }
    keenest = {lowest(level),   highest(range),   highest(wavelength), lowest(fade),
               highest(margin), lowest(lowest_y), highest(highest_y),  1};
    if (graph.ways > 1 && !audience.wants_all_pairs()) {
      keenest.through_a_door = through_a_door(graph, listeners, highest(occlusion)) * 1.0001f;
    }
  }

  // A door that has a loss is bounded by that alone.
  static float through_a_door(const Graph& graph, const Listeners& listeners, float occlusion) {
    float lightest = kInfinity, least_loss = kInfinity;
    std::for_each(graph.shut.data, graph.shut.data + graph.shut.size, [&](const Doors<float>& door) {
      if (door.loss_db > 0) {
        least_loss = min(door.loss_db, least_loss);
      } else if (door.walls > 0) {
        lightest = min(door.walls, lightest);
      }
    });
    if (!graph.has_losses) {
      return std::pow(occlusion, min(lightest, 1.0f));
    }
    const float limit = *std::min_element(listeners.limit.data, listeners.limit.data + listeners.limit.size);
    return max(lightest < kInfinity ? std::pow(occlusion, min(lightest, limit)) : 0,
               std::exp2(-least_loss * kHalvingsPerDecibel));
  }

  Scratch<int32_t> cell_;
  std::vector<int32_t> starts_;
};

}  // namespace vluxy::corners
