#include "engine/load/plan/load_order.h"

#include <algorithm>

namespace headroom {

std::vector<Lane> OrderLoads(const std::vector<std::vector<Bytes>>& retained, Bytes budget,
                             int threads) {
  Lane narrow;
  Lane wide;
  Bytes most_narrow = 0;
  Bytes most_wide = 0;
  for (size_t table = 0; table < retained.size(); ++table) {
    for (size_t file = 0; file < retained[table].size(); ++file) {
      const bool is_wide = retained[table][file] > budget / threads;
      (is_wide ? wide : narrow).push_back({table, file});
      Bytes& most = is_wide ? most_wide : most_narrow;
      most = std::max(most, retained[table][file]);
    }
  }
  std::ranges::stable_sort(narrow, {}, &FilePlace::file);
  std::ranges::stable_sort(wide, {}, &FilePlace::file);

  std::vector<Lane> lanes;
  if (!wide.empty()) {
    const Bytes affordable = (budget - threads * most_narrow) / (most_wide - most_narrow);
    lanes.resize(std::clamp<Bytes>(affordable, 1, std::ssize(wide)));
  }
  for (size_t i = 0; i < wide.size(); ++i) lanes[i % lanes.size()].push_back(wide[i]);
  for (const FilePlace& place : narrow) lanes.push_back({place});
  return lanes;
}

}  // namespace headroom
