// Sixteen neighbouring listeners, a lane each, with the best that they have heard so far.
#pragma once

#include "outcomes.h"
#include "packet.h"
#include "source_tree.h"

namespace vluxy {

// What a world's threads share.
struct Workshop {
  SpatialSort listeners;
  SourceTree tree;
  Outcomes outcomes;
};

class Tile {
 public:
  void load(const World& world, const SpotBlock& spots) {
    const Listeners& listeners = world.listeners;
    position = spots.position;
    row = spots.row;
    lanes = spots.lanes;
    attention = {gather(listeners.channels, row), gather(listeners.ignore, row), gather(listeners.focus, row),
                 gather(listeners.first, row), gather(listeners.stop, row)};
    body = as_owner(gather(listeners.body, row));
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

  template <class Law>
  VLUXY_HOT Hits in_open_air(const SourceBlock& sources, int lane) const {
    const Floats distance = length(position.axis[0] - sources.x[lane], position.axis[1] - sources.y[lane],
                                   position.axis[2] - sources.z[lane]);
    return {sources.row[lane], open_air<Law>(sources, OneLane{lane}, distance), distance, 0.0f};
  }

  // Which lanes, of those `among`, attend to a source at all.
  VLUXY_HOT Mask attends(const World& world, const SourceBlock& sources, int lane, Mask among) const {
    const int32_t source = sources.row[lane];
    among = among & attention.covers(sources.channels[lane], sources.owner[lane], source);
    if (world.mask == nullptr) {
      return among;
    }
    uint32_t allowed = 0;
    for_each_lane(among, [&](int listener) {
      allowed |= uint32_t{world.mask[row[listener] * world.sources.position.size + source] != 0} << listener;
    });
    return Mask::from_bits(allowed);
  }

  template <class Law>
  VLUXY_HOT Mask would_rank(const Hits& hits) const {
    return Law::is_audible(ear, hits.loudness, hits.distance) & outranks(hits, weakest());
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

  void store(const Outcomes& outcomes) const {
    for (int64_t place = 0; place < k_; ++place) {
      outcomes.write(row, count_of(lanes), place, ranked_[place]);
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
