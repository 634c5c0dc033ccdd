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
           bool have_news) {
    const Graph& graph = question.graph;
    const CellSort::Record* records = sort.records.data();
    const auto weigh = [&](const Offers& offers, Mask lanes) {
      if (question.wants_all_pairs) {
        tile_.write_routes(question, offers, lanes);
      } else {
        tile_.rank<Law>(question, offers, lanes, have_news);
      }
    };
    const Offers::Ears ears = ears_of(question, records + party.first, party.stop - party.first);
    shared_.list_for_cell(question, arrivals, party.cell, ears);
    const Range edges = graph.edges_of(party.cell);
    if (shared_.groups.empty() && edges.first == edges.stop && sort.widest_margin <= graph.layout.data->thin) {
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
          own_.list_for_one(question, arrivals, view, ears_of(question, &record, 1));
          weigh(own_, lane_numbers() == lane);
        }
      });
      weigh(shared_, Mask::from_bits(together));
    }
  }

 private:
  static Offers::Ears ears_of(const Question& question, const CellSort::Record* records, int count) {
    const Listeners& listeners = question.audience.listeners;
    Offers::Ears ears = {{}, kInfinity, 0};
    for (const CellSort::Record* record = records; record != records + count; ++record) {
      ears.box.include(Box::at(record->x, 0, record->z));
      ears.level = min(max(record->floor_loudness, listeners.threshold[record->row]), ears.level);
      ears.behind_a_wall = max(listeners.occlusion[record->row], ears.behind_a_wall);
    }
    return ears;
  }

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
    if (question.wants_all_pairs) {
      std::fill_n(audience.routes(0), places, Route{});
    } else {
      std::fill_n(audience.found(0), places, Found{});
    }
    for (auto* column : {&listeners.channels, &listeners.ignore, &listeners.focus}) {
      simplify(*column);
    }
    sort_.sort(question);
    const bool keeps_slack = question.graph.is_partial || question.wants_all_pairs ||
                             sort_.widest_margin > question.graph.layout.data->thin;
    for (int32_t first = 0; first < audience.mask.sources && !sort_.parties.empty();) {
      const bool have_news = first > 0;
      first = arrivals_.gather<Law>(question, first, sort_.keenest, keeps_slack, team);
      team.for_runs(arrivals_.is_empty() ? 0 : sort_.parties.size(), kPartiesPerRun, [&](int64_t begin, int64_t end) {
        const Borrowed<PartySearch> search;
        for (int64_t number = begin; number < end; ++number) {
          search->run<Law>(question, arrivals_, sort_, sort_.parties[number], have_news);
        }
      });
    }
  }

 private:
  static constexpr int64_t kPartiesPerRun = 32;

  CellSort sort_;
  Arrivals arrivals_;
};

}  // namespace vluxy::corners
