// Exits with 0 if the emulator runs a warp whose threads agree, and refuses one whose threads part ways.
#undef _FORTIFY_SOURCE

#include "lanes/emulator.h"

int main() {
  namespace warp = vluxy::warp;
  warp::Emulator agreeing, parting;
  uint32_t odd = 0;
  agreeing.run([&] { odd = warp::ballot(warp::lane() % 2); }, true);
  try {
    parting.run([] { warp::lane() < 7 ? warp::sync() : void(warp::ballot(true)); }, true);
  } catch (const std::logic_error&) {
    return odd != 0xAAAAAAAA;
  }
  return 2;
}
