// A library of its own, so that it runs on any processor and outlives any one damaged build.
#include <cstring>

// Whether this processor can run the build of that name. CMakeLists.txt runs this too, to find the fastest.
extern "C" __attribute__((visibility("default"))) int vluxy_can_run(const char* build) {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (std::strcmp(build, "avx2") == 0) {
    return avx2;
  }
  if (std::strcmp(build, "avx512") == 0) {
    return avx2 && avx512;
  }
#elif defined(__aarch64__)
  if (std::strcmp(build, "neon") == 0) {
    return 1;
  }
#endif
  return std::strcmp(build, "portable") == 0;
}
