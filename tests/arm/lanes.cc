// Holds the lanes that NEON does its own way to plain loops, for every mask. `.ci/arm` runs it.
#include "lanes/lanes.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>

using namespace vluxy;

#define CHECK(holds) \
  ((holds) ? void() : (std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #holds), std::exit(1)))

// Keeps the compiler from working out an answer that the processor should give.
static Floats unknown(float value) {
  volatile float hidden = value;
  return float{hidden};
}

static void check_mask(uint32_t bits) {
  const Mask mask = Mask::from_bits(bits);
  CHECK(mask.bits() == bits);
  CHECK((!mask).bits() == (bits ^ 0xFFFF));
  CHECK(any(mask) == (bits != 0));

  const Ints values = (lane_numbers() << 24) ^ lane_numbers() ^ static_cast<int32_t>(0x80123450);
  const Row<int32_t> value = values, chosen = select(mask, values, 7);
  int32_t packed[kLanes + 1] = {};
  pack(mask, values, packed);
  CHECK(packed[kLanes] == 0);
  int size = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    CHECK(chosen[lane] == (bits >> lane & 1 ? value[lane] : 7));
    CHECK(!(bits >> lane & 1) || packed[size++] == value[lane]);
  }

  const Ints numbers = lane_numbers() + -8;
  CHECK(sum(select(mask, from_bits((lane_numbers() + 127) << 23), 0.0f)) == bits);  // Lane i holds 2 ** i.
  if (bits != 0) {
    CHECK(lowest(select(mask, numbers, 99)) == first_bit(bits) - 8);
    CHECK(highest(select(mask, numbers, -99)) == last_bit(bits) - 8);
    CHECK(lowest(select(mask, to_floats(numbers), kInfinity)) == first_bit(bits) - 8);
    CHECK(highest(select(mask, to_floats(numbers), -kInfinity)) == last_bit(bits) - 8);
  }
}

static bool is(Floats found, float expected) { return !any(!(bits_of(found) == bits_of(expected))); }

int main() {
  for (uint32_t bits = 0; bits < 1 << kLanes; ++bits) {
    check_mask(bits);
  }
  CHECK(is(min(unknown(NAN), unknown(2)), 2));
  CHECK(is(max(unknown(NAN), unknown(2)), 2));
  CHECK(is(max(unknown(-0.0f), unknown(0)), 0));
  CHECK(is(sqrt(unknown(2)), std::sqrt(2.0f)));
  CHECK(is(mul_add(unknown(1 + 0x1p-20f), unknown(1 - 0x1p-20f), unknown(-1)), -0x1p-40f));
  CHECK(is(to_floats(truncate(unknown(-2.75f))), -2));
}
