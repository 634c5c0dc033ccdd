// Sixteen neighbouring listeners, a lane each, with the best that they have heard so far.
#pragma once

#include "candidates.h"
#include "tracer.h"

namespace vluxy {

class Tile {
 public:
  void load(const World& world, const SpotBlock& spots) {
    const Listeners& listeners = world.listeners;
    position = spots.position;
    row = spots.row;
    lanes = spots.lanes;
    attention = {gather(listeners.channels, row), gather(listeners.ignore, row), gather(listeners.focus, row),
                 gather(listeners.first, row), gather(listeners.stop, row)};
    body = gather(listeners.body, row);
    ear = {gather(listeners.threshold, row), gather(listeners.range, row)};
    occlusion = gather(listeners.occlusion, row);
    limit = gather(listeners.limit, row);
    margin = gather(listeners.margin, row);
    sees_walls = world.walls.layout->leaves > 0 ? (occlusion < 1.0f) & (limit > 0.0f) : Mask::from_bits(0);
    k_ = world.results.k;
    std::fill_n(ranked_.reserve(k_), k_, Hits::none());
  }

  // The k-th best, which is the one to beat.
  const Hits& weakest() const { return ranked_[k_ - 1]; }

  Floor floor(Mask among) const {
    const float loudness = lowest(select(among, weakest().loudness, kInfinity));
    return {loudness, highest(select(among & (weakest().loudness == loudness), weakest().distance, 0.0f))};
  }

  // Ranks `hits` in the chosen lanes, where they outrank the weakest.
  void insert(const Hits& hits, Mask chosen) {
    for (int64_t place = k_ - 1; place > 0; --place) {
      const Mask climbs = chosen & outranks(hits, ranked_[place - 1]);
      ranked_[place] = select(climbs, ranked_[place - 1], select(chosen, hits, ranked_[place]));
      chosen = climbs;
    }
    ranked_[0] = select(chosen, hits, ranked_[0]);
  }

  void store(const Results& results) const {
    for (int64_t place = 0; place < k_; ++place) {
      const Hits& hits = ranked_[place];
      const Row<int32_t> source = hits.row;
      const Row<float> loudness = max(hits.loudness, 0.0f), distance = hits.distance, walls = hits.walls;
      for (int lane = 0; lane < kLanes && lane < count_of(lanes); ++lane) {
        const int64_t at = row[lane] * k_ + place;
        results.row[at] = source[lane];
        results.loudness[at] = loudness[lane];
        results.distance[at] = distance[lane];
        results.walls[at] = walls[lane];
      }
    }
  }

  Points position;
  Row<int32_t> row;
  Attention attention;
  Ints body;
  Ear ear;
  Floats occlusion, limit, margin;
  Mask lanes, sees_walls;

 private:
  Scratch<Hits> ranked_;
  int64_t k_ = 1;
};

}  // namespace vluxy
