// A warp searches for one tile of listeners, from start to end.
#pragma once

#include "cuda/candidates.h"
#include "cuda/launch.h"
#include "cuda/ranking.h"
#include "cuda/spots.h"
#include "cuda/tracer.h"
#include "search/tile_search.h"

namespace vluxy {

template <class Law, bool kIsPlain>
struct SearchKernel {
  struct Memory {
    Candidates::Memory candidates;
    WallWalk::Memory walk;
    typename Tracer<kIsPlain>::PacketMemory packet;
    // In registers, these would crowd out the tracing.
    ListenerOptions options[kLanes];
    Results results;
    PairMask mask;
  };

  TreeLayout layout;
  int tile_size;
  Slice slice = {};

  VLUXY_FN void run(uint32_t warp, Memory& memory) const {
    World world;
    const int32_t* order;
    SourceBlock* leaves;
    NodeBlock* nodes;
    Reader<kKernelAxes> reader = slice.reader(warp);
    reader(world, order, leaves, nodes);
    const SourceTree tree(layout, leaves, nodes);
    const Listeners& listeners = world.listeners;
    const int64_t first = int64_t{slice.number_in_world(warp)} * tile_size;
    const int64_t end = std::min(first + tile_size, listeners.position.size);
    const Mask has_row = first_lanes(end - first);
    if (warp::lane() == 0) {
      memory.results = world.results;
      memory.mask = world.mask;
    }
    warp::sync();
    Tile tile(memory.options[warp::lane()]);
    tile.load(world, memory.results,
              spots_at(listeners.position, listeners.channels, rows_from(order, first, end), has_row));

    // Listeners with many sources between them share none, and are better searched for one by one.
    const Mask hopeful = tile.hopeful(tree.channels(), world.mask.sources);
    uint32_t waiting = hopeful.bits();
    bool one_by_one = count_bits(waiting) < 2 ||
                      tree.has_many_within(Box::around(tile.position, hopeful), tile_size / kListenersPerLeaf);
    for (; waiting != 0; one_by_one = true) {
      const uint32_t lanes = one_by_one ? 1u << first_bit(waiting) : waiting;
      const uint32_t stragglers = search(world, reader, tree, tile, Mask::from_bits(lanes), memory);
      if (stragglers != 0) {
        tile.forget(Mask::from_bits(stragglers));
      }
      waiting = (waiting & ~lanes) | stragglers;
    }
    tile.ranking.publish(has_row, tile.lanes);
  }

 private:
  using Tile = TileOf<Ranking, ListenerOptions&>;

  // Trying a leaf's sources for a whole tile costs about as much as searching for so many listeners alone.
  static constexpr int kListenersPerLeaf = 16;

  // Returns the lanes that it gave up on.
  static VLUXY_FN uint32_t search(const World& world, const Reader<kKernelAxes>& reader, const SourceTree& tree,
                                  Tile& tile, Mask lanes, Memory& memory) {
    TileSearch<Tile, Candidates> search;
    search.candidates.use(memory.candidates);
    search.start(tile, lanes, Box::around(tile.position, lanes), tree, memory.mask);
    search.template offer_tree<Law>();
    while (search.template advance<Law>(search.floor())) {
      if (search.template contend<Law>()) {
        for (int i = 0; i < world.indexes; ++i) {
          if (const WallIndex index = reader.walls(i); search.template aim<Law>(*index.layout)) {
            const auto could_win = [&] { return search.template could_still_win<Law>(*index.layout); };
            Tracer<kIsPlain>(index, memory.walk).trace(search.packet, memory.packet, could_win);
          }
        }
        search.template conclude<Law>();
      }
    }
    return search.stragglers;
  }
};

}  // namespace vluxy

namespace vluxy::warp {
template <class Law>
constexpr int kResidentWarps<SearchKernel<Law, false>> = 8;
}  // namespace vluxy::warp
