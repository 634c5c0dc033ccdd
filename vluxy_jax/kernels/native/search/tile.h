// Neighbouring listeners, a lane each, with the best that they have heard so far.
#pragma once

#include "search/packet.h"
#include "search/source_tree.h"

namespace vluxy {

// What a search needs of its listeners between tracings.
struct ListenerOptions {
  Attention attention;
  Ear ear;
  Floats occlusion;
  Floats margins[2];  // by `Margin`
};

// A `Ranking` keeps k hits for each lane, best first, wherever suits the device. `Options` may be a reference.
template <class Ranking, class Options = ListenerOptions>
class TileOf {
 public:
  TileOf() = default;
  VLUXY_FN explicit TileOf(ListenerOptions& kept) : options(kept) {}

  VLUXY_FN void load(const World& world, const Results& results, const SpotBlock& spots) {
    const Listeners& listeners = world.listeners;
    position = spots.position;
    row = spots.row;
    lanes = spots.lanes;
    options.attention = {gather(listeners.channels, row), gather(listeners.ignore, row), gather(listeners.focus, row),
                         gather(listeners.first, row), gather(listeners.stop, row)};
    body = as_owner(gather(listeners.body, row));
    options.ear = {gather(listeners.threshold, row), gather(listeners.range, row)};
    options.occlusion = gather(listeners.occlusion, row);
    limit = gather(listeners.limit, row);
    options.margins[kWallMargin] = gather(listeners.margin, row);
    options.margins[kOutlineMargin] = gather(listeners.outline_margin, row);
    sees_walls = world.indexes > 0 ? (options.occlusion < 1.0f) & (limit > 0.0f) : Mask::everywhere(0);
    ranking.reset(results, row, lanes);
  }

  // The k-th best, which is the one to beat.
  VLUXY_FN const Hits& weakest() const { return ranking.weakest(); }

  template <class Law>
  VLUXY_HOT Hits clear_of_walls(const SourceBlock& sources, int lane) const {
    const Floats distance = length(position.axis[0] - sources.x[lane], position.axis[1] - sources.y[lane],
                                   position.axis[2] - sources.z[lane]);
    return in_open_air<Law>(sources, OneLane{lane}, distance);
  }

  // Which lanes, of those `among`, attend to a source at all.
  VLUXY_HOT Mask attends(const PairMask& mask, const SourceBlock& sources, int lane, Mask among) const {
    const int32_t source = sources.row[lane];
    among = among & options.attention.covers(sources.channels[lane], sources.owner[lane], source);
    return mask.flags == nullptr ? among : gather_flags(mask.flags + source, mask.sources, row, among);
  }

  // Which sources of a block, of those `among`, one lane attends to.
  VLUXY_FN Mask attended_by(int lane, const PairMask& mask, const SourceBlock& sources, Mask among) const {
    const auto& [channels, ignore, focus, first, stop] = options.attention;
    const Attention own = {lane_of(channels, lane), lane_of(ignore, lane), lane_of(focus, lane), lane_of(first, lane),
                           lane_of(stop, lane)};
    among = among & own.covers(sources.channels.all(), sources.owner.all(), sources.row.all());
    const int64_t listener = lane_of(row, lane);
    return mask.flags == nullptr ? among
                                 : gather_flags(mask.flags + listener * mask.sources, 1, sources.row.all(), among);
  }

  template <class Law>
  VLUXY_HOT Mask would_rank(const Hits& hits) const {
    return Law::is_audible(options.ear, hits.loudness, hits.distance) & outranks(hits, weakest());
  }

  // The lanes that could hear anything at all, of `sources` that play on `channels`.
  VLUXY_FN Mask hopeful(int32_t channels, int64_t sources) const {
    const Attention& attention = options.attention;
    const Mask has_rows = attention.first < min(attention.stop, Ints(static_cast<int32_t>(sources)));
    return lanes & has_rows & !((attention.channels & channels) == 0);
  }

  VLUXY_FN void forget(Mask chosen) {
    for (int64_t place = 0; place < ranking.size(); ++place) {
      ranking.set(place, chosen, Hits::none());
    }
  }

  // Ranks `hits` in the chosen lanes, where they outrank the weakest.
  VLUXY_FN void insert(const Hits& hits, Mask chosen) {
    for (int64_t place = ranking.size() - 1; place > 0; --place) {
      const Hits above = ranking.get(place - 1, chosen);
      const Mask climbs = chosen & outranks(hits, above);
      ranking.set(place, chosen, select(climbs, above, hits));
      chosen = climbs;
    }
    ranking.set(0, chosen, hits);
  }

  Options options;
  Points position;
  Ints row, body;
  Floats limit;
  Mask lanes, sees_walls;
  Ranking ranking;
};

}  // namespace vluxy
