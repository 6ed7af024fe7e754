// `program` lists its targets. `program TARGET FIRST_SEED COUNT` prints how many cases were
// refused.
#include "harness.h"

#include <algorithm>
#include <csignal>
#include <map>
#include <stdexcept>
#include <string>

namespace sanitized {

std::vector<size_t> Draw::offsets(int64_t sequences, int64_t end) {
  std::vector<size_t> cuts(std::max<int64_t>(sequences, end > 0) + 1);
  for (size_t i = 1; i < cuts.size(); ++i) cuts[i] = between(0, end);
  std::sort(cuts.begin(), cuts.end());
  cuts.back() = end;
  return cuts;
}

Lod Draw::lod(int64_t rows, int64_t levels) {
  Lod lod(levels);
  for (int64_t level = levels; level-- > 0; rows = lod[level].size() - 1) {
    lod[level] = offsets(between(0, 4), rows);
  }
  return lod;
}

template <typename T>
void Draw::damage(std::vector<T>& words) {
  const int64_t at = between(0, words.size());
  if (at == static_cast<int64_t>(words.size()) || one_in(6)) {
    words.insert(words.begin() + at, wild());
  } else if (one_in(6)) {
    words.erase(words.begin() + at, one_in(2) ? words.end() : words.begin() + at + 1);
  } else {
    words[at] = one_in(2) ? wild() : static_cast<uint64_t>(words[at]) + one_of({-1, 1});
  }
  words.shrink_to_fit();
}

Lod Draw::maybe_damaged(Lod lod) {
  while (!lod.empty() && one_in(3)) damage(lod[between(0, lod.size() - 1)]);
  return lod;
}

Integers Draw::maybe_damaged(Integers words) {
  while (one_in(3)) damage(words);
  words.shrink_to_fit();
  return words;
}

std::vector<cpu::Settings> every_setting() {
  std::vector<cpu::Settings> settings;
  for (const cpu::InstructionSet& set : cpu::instruction_sets()) {
    for (const int threads : {1, 3}) settings.push_back({&set, threads, 1});
  }
  return settings;
}

std::map<std::string, void (*)(Draw&)>& targets() {
  static std::map<std::string, void (*)(Draw&)> by_name;
  return by_name;
}

bool add_target(const char* name, void (*target)(Draw&)) {
  return targets().emplace(name, target).second;
}

}  // namespace sanitized

int main(int count, char** arguments) {
  using namespace sanitized;
  if (count != 4) {
    for (const auto& target : targets()) std::puts(target.first.c_str());
    return 0;
  }
  static long seed = std::stol(arguments[2]);
  std::signal(SIGABRT, [](int) { std::fprintf(stderr, "at seed %ld\n", seed); });
  const auto target = targets().at(arguments[1]);
  long refused = 0;
  for (const long end = seed + std::stol(arguments[3]); seed < end; ++seed) {
    try {
      Draw draw(seed);
      target(draw);
    } catch (const std::invalid_argument&) {
      ++refused;
    }
  }
  std::printf("%ld\n", refused);
}
