#pragma once

// Decides in which order an import's files are loaded. This code does no I/O.

#include <cstddef>
#include <vector>

#include "engine/base/units.h"

namespace headroom {

struct FilePlace {
  size_t table = 0;
  size_t file = 0;

  bool operator==(const FilePlace&) const = default;
};

// Files that one session loads, one after another.
using Lane = std::vector<FilePlace>;

// `retained` has, for each table and each of its files, what the server keeps for a session that
// has loaded the file's widest row. All sessions may keep `budget` together.
//
// Tables take turns, since sessions that load one table contend for its indexes. Files whose rows
// not every session can afford come first, in as few lanes as can. Each other file is a lane.
std::vector<Lane> OrderLoads(const std::vector<std::vector<Bytes>>& retained, Bytes budget,
                             int threads);

}  // namespace headroom
