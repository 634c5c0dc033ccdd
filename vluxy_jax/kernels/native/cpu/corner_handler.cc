// The library's entry point for the ways round corners.
#include "cpu/corner_search.h"

namespace vluxy::corners {
namespace {

constexpr int64_t kEndsPerRun = 256;  // listeners and sources

ffi::Error go_round(ffi::ThreadPool pool, ffi::RemainingArgs args, ffi::RemainingRets rets, int32_t law_number,
                    uint32_t shared, int32_t sources, int32_t columns, int32_t first_door, bool needs_slack,
                    bool has_losses, int32_t threads) {
  return reporting_errors([&] {
    Call call;
    Form form = {columns, 0, first_door, 0, needs_slack, has_losses};
    Operands operands(args, rets, 2, call);
    take_question(operands, call, shared, sources, form);
    const auto search_one = with_law(law_number, [](auto law) { return &WorldSearch::run<decltype(law)>; });
    const auto search_worlds = [&](int64_t begin, int64_t end, const Team& team) {
      const Borrowed<WorldSearch> search;
      for (int64_t number = begin; number < end; ++number) {
        Reader reader(call, number);
        Question question(call, form, reader);
        (*search.*search_one)(question, team);
      }
    };
    const Denormals denormals(Denormals::kFlushed);
    const Team team = team_of(pool, threads);
    if (call.worlds < 4 * team.size()) {
      search_worlds(0, call.worlds, team);
    } else {
      team.for_runs(call.worlds, std::max<int64_t>(kEndsPerRun / (call.rows + sources), 1),
                    [&](int64_t begin, int64_t end) { search_worlds(begin, end, Team()); });
    }
  });
}

}  // namespace
}  // namespace vluxy::corners

#pragma GCC visibility push(default)

XLA_FFI_DEFINE_HANDLER_SYMBOL(vluxy_go_round, vluxy::corners::go_round,
                              vluxy::corners::corner_binding<xla::ffi::ThreadPool>().Attr<int32_t>("threads"));

#pragma GCC visibility pop
