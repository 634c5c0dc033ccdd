// A warp keeps each lane's weakest hit in registers and the others in the results, so it needs no memory for any k.
#pragma once

#include "call/views.h"
#include "search/laws.h"

namespace vluxy {

class Ranking {
 public:
  VLUXY_FN void reset(const Results& results, Ints rows, Mask lanes) {
    results_ = &results;
    row_ = rows.own;
    weakest_ = Hits::none();
    for (int64_t place = 0; place < size() - 1; ++place) {
      write(place, lanes, Hits::none());
    }
  }

  VLUXY_FN int64_t size() const { return results_->k; }
  VLUXY_FN const Hits& weakest() const { return weakest_; }

  // Any place but the last. It is silent outside `lanes`.
  VLUXY_FN Hits get(int64_t place, Mask lanes) const {
    if (!lanes.own) {
      return Hits::none();
    }
    const int64_t at = row_ * size() + place;
    return {results_->row[at], results_->loudness[at], results_->distance[at], results_->walls[at]};
  }

  VLUXY_FN void set(int64_t place, Mask lanes, const Hits& hits) {
    if (place == size() - 1) {
      weakest_ = select(lanes, hits, weakest_);
    } else {
      write(place, lanes, hits);
    }
  }

  // Finishes the results of the lanes that have a row, of which some were `searched` for.
  VLUXY_FN void publish(Mask has_row, Mask searched) const {
    for (int64_t place = 0; place < size(); ++place) {
      const Hits hits = place == size() - 1 ? weakest_ : get(place, searched);
      write(place, has_row, {hits.row, max(hits.loudness, 0.0f), hits.distance, hits.walls});
    }
  }

 private:
  VLUXY_FN void write(int64_t place, Mask lanes, const Hits& hits) const {
    if (lanes.own) {
      const int64_t at = row_ * size() + place;
      results_->row[at] = hits.row.own;
      results_->loudness[at] = hits.loudness.own;
      results_->distance[at] = hits.distance.own;
      results_->walls[at] = hits.walls.own;
    }
  }

  const Results* results_;
  int32_t row_;
  Hits weakest_;
};

}  // namespace vluxy
