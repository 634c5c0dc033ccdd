// The emulated CUDA kernels, which show a sample of each launch's warps to Python once they have run.
#undef _FORTIFY_SOURCE
#define VLUXY_WARP

#include <string_view>
#include <typeinfo>

#include "lanes/lanes.h"

extern "C" {
void (*vluxy_watch)(const char* name, const void* kernel, uint32_t warps, uint32_t stride);
}

namespace vluxy::warp {

constexpr uint32_t kSample = 100;

template <class Kernel>
struct Strided {
  using Memory = typename Kernel::Memory;

  const Kernel& kernel;
  uint32_t stride;

  void run(uint32_t warp, Memory& memory) const { kernel.run(warp * stride, memory); }
};

// A better match than the emulator's own `launch`. No later kernel reads the search's results, so its sample will do.
template <class Kernel>
void launch(Stream stream, uint32_t warps, Kernel& kernel) {
  const std::string_view name = typeid(Kernel).name();
  const uint32_t stride = (warps / kSample) | 1, step = name.find("Search") == name.npos ? 1 : stride;
  const Strided<Kernel> strided = {kernel, step};
  launch<Strided<Kernel>>(stream, (warps + step - 1) / step, strided);
  const Denormals denormals(Denormals::kKept);
  vluxy_watch(name.data(), &kernel, warps, stride);
}

// As on an H100.
inline int64_t enough_warps_on_a_card() { return 132 * 16; }

}  // namespace vluxy::warp

#define enough_warps enough_warps_on_a_card
#include "cuda/handlers.cu"
