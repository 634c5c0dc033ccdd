// One world's ways round corners: spread the sources over the corners, and offer each cell's listeners what could beat
// the quietest of them.
#pragma once

#include "cpu/corner_tile.h"

namespace vluxy::corners {

// Searches for the listeners of one cell at a time.
class PartySearch {
 public:
  template <class Law>
  void run(const Question& question, const Arrivals& arrivals, const CellSort& sort, const CellSort::Party& party,
           bool reads_results) {
    const Graph& graph = question.graph;
    const CellSort::Record* records = sort.records.data();
    const auto weigh = [&](const Offers& offers, Mask lanes) {
      if (question.audience.wants_all_pairs()) {
        tile_.write_routes(question, offers, lanes);
      } else {
        tile_.rank<Law>(question, offers, sort.keenest, lanes, reads_results);
      }
    };
    shared_.list_for_cell(question, arrivals, party.cell, party.ears, sort.keenest);
    const Range edges = graph.edges_of(party.cell);
    if (shared_.groups.empty() && edges.first == edges.stop && sort.keenest.margin <= graph.layout.data->thin) {
      return;
    }
    for (int32_t first = party.first; first < party.stop; first += kLanes) {
      const int count = std::min(party.stop - first, kLanes);
      tile_.load(question, records + first, count);
      uint32_t together = first_lanes(count).bits();
      for_each_lane(first_lanes(count) & tile_.may_be_against_a_wall(graph, party.cell), [&](int lane) {
        const CellSort::Record& record = records[first + lane];
        const float margin = question.audience.listeners.outline_margin[record.row];
        if (const Viewpoint view(graph, {record.x, record.z}, margin, kNone, kListener); view.is_against_a_wall()) {
          together &= ~(1u << lane);
          own_.list_for_one(question, arrivals, view, CellSort::ears_of(question, &record, 1), sort.keenest);
          weigh(own_, lane_numbers() == lane);
        }
      });
      weigh(shared_, Mask::from_bits(together));
    }
  }

 private:
  Offers shared_, own_;
  CornerTile tile_;
};

class WorldSearch {
 public:
  template <class Law>
  void run(Question& question, const Team& team) {
    Audience& audience = question.audience;
    Listeners& listeners = audience.listeners;
    const int64_t places = listeners.position.size * audience.places;
    std::fill_n(audience.ends, places, kNone);
    std::fill_n(audience.detour, audience.detour ? places : 0, 0.0f);
    std::fill_n(audience.loss_db, audience.loss_db ? places : 0, 0.0f);
    std::fill_n(audience.walls, audience.wants_all_pairs() ? places : 0, 0.0f);
    for (auto* column : {&listeners.channels, &listeners.ignore, &listeners.focus}) {
      simplify(*column);
    }
    sort_.sort(question, team);
    districts_.build(question.graph, sort_.parties);
    const bool may_tie = sort_.keenest.level <= 0 || sort_.keenest.wavelength > kLongWave;
    for (int32_t first = 0; first < audience.mask.sources && !sort_.parties.empty();) {
      const bool reads_results = first > 0 || audience.places > 1 || may_tie;
      first = arrivals_.gather<Law>(question, first, sort_.keenest, districts_, team);
      team.for_runs(arrivals_.is_empty() ? 0 : sort_.parties.size(), kPartiesPerRun, [&](int64_t begin, int64_t end) {
        const Borrowed<PartySearch> search;
        for (int64_t number = begin; number < end; ++number) {
          expect_windows(question.graph, sort_.parties[std::min(number + 1, end - 1)].cell);
          search->run<Law>(question, arrivals_, sort_, sort_.parties[number], reads_results);
        }
      });
    }
  }

 private:
  static constexpr int64_t kPartiesPerRun = 32;

  CellSort sort_;
  Districts districts_;
  Arrivals arrivals_;
};

}  // namespace vluxy::corners
