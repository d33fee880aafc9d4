#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "engine/base/units.h"

namespace headroom {

struct CgroupLimits {
  std::optional<Bytes> memory;
  std::optional<int64_t> millicores;
};

// Lowers `limit` to `other`. An empty value means no limit.
void Tighten(std::optional<int64_t>& limit, std::optional<int64_t> other);

// Returns the tightest limits on this process's cgroup and its visible ancestors, under cgroup v1
// or v2. `root` is where proc/ and sys/ are found.
CgroupLimits ReadCgroupLimits(const std::filesystem::path& root = "/");

// Returns the memory that a command with no stated limit may use: its cgroup's, or else 1 GiB.
inline Bytes AvailableMemory() { return ReadCgroupLimits().memory.value_or(kGiB); }

}  // namespace headroom
