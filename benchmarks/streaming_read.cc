// The yardstick for a step: read every score once, and do next to nothing with it.
// Built with -march=native, so it uses the widest loads that the machine has.
#include <cstdint>

extern "C" uint32_t streaming_read(const uint32_t* words, int64_t count) {
  constexpr int kChains = 64;
  uint32_t seen[kChains] = {};
  int64_t i = 0;
  for (; i + kChains <= count; i += kChains) {
    for (int chain = 0; chain < kChains; ++chain) seen[chain] |= words[i + chain];
  }
  uint32_t all = 0;
  for (; i < count; ++i) all |= words[i];
  for (const uint32_t bits : seen) all |= bits;
  return all;
}
