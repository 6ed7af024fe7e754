// The yardstick for a step: read every score once, and do next to nothing with it.
// Which load is fastest depends on the processor and on where the scores lie, so there are several.
#include <cstdint>
#include <cstring>

namespace {

typedef uint32_t Narrow __attribute__((vector_size(32)));
typedef uint32_t Wide __attribute__((vector_size(64)));

template <typename Vector, int PrefetchBytes>
uint32_t read(const uint32_t* words, int64_t count) {
  constexpr int kBytes = sizeof(Vector), kLanes = kBytes / 4, kChains = 4;
  Vector seen[kChains] = {};
  int64_t i = 0;
  while (i + kChains * kLanes <= count) {
    for (int chain = 0; chain < kChains; ++chain, i += kLanes) {
      if (PrefetchBytes && chain * kBytes % 64 == 0) {
        __builtin_prefetch(reinterpret_cast<void*>(uintptr_t(words + i) + PrefetchBytes));
      }
      Vector next;
      std::memcpy(&next, words + i, kBytes);
      seen[chain] |= next;
    }
  }
  uint32_t all = 0;
  for (; i < count; ++i) all |= words[i];
  for (int lane = 0; lane < kChains * kLanes; ++lane) all |= seen[lane / kLanes][lane % kLanes];
  return all;
}

constexpr uint32_t (*kWays[])(const uint32_t*, int64_t) = {read<Narrow, 0>, read<Wide, 0>,
                                                           read<Narrow, 4096>, read<Wide, 4096>};

}  // namespace

extern "C" int ways_to_read() { return sizeof kWays / sizeof *kWays; }

extern "C" uint32_t streaming_read(int way, const uint32_t* words, int64_t count) {
  return kWays[way](words, count);
}
