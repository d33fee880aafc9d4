#include "engine/memory/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "engine/base/text.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

// cgroup v1 writes "no limit" as 2^63 rounded down to a page.
constexpr int64_t kUnlimitedFrom = int64_t{1} << 62;

// Returns nothing for a missing file and for "max" or -1.
std::optional<int64_t> ReadLimit(const fs::path& file, int word = 0) {
  std::ifstream stream(file);
  std::string text;
  for (int i = 0; i <= word; ++i) stream >> text;
  const auto value = ParseInteger(text);
  return value && *value > 0 && *value < kUnlimitedFrom ? value : std::nullopt;
}

std::optional<int64_t> Millicores(std::optional<int64_t> quota, std::optional<int64_t> period) {
  if (!quota || !period) return std::nullopt;
  return *quota * 1000 / *period;
}

// A container without a cgroup namespace sees its own cgroup at the mount point, under a path that
// names the host's. Visiting every ancestor finds it all the same.
std::vector<fs::path> Lineage(const fs::path& mount, const fs::path& cgroup) {
  std::vector<fs::path> folders = {mount};
  for (const fs::path& part : cgroup.relative_path()) folders.push_back(folders.back() / part);
  return folders;
}

}  // namespace

void Tighten(std::optional<int64_t>& limit, std::optional<int64_t> other) {
  if (other) limit = std::min(limit.value_or(*other), *other);
}

CgroupLimits ReadCgroupLimits(const fs::path& root) {
  const fs::path mount = root / "sys/fs/cgroup";
  CgroupLimits limits;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string cgroup;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, cgroup)) {
    if (controllers.empty()) {
      for (const fs::path& folder : Lineage(mount, cgroup)) {
        Tighten(limits.memory, ReadLimit(folder / "memory.max"));
        Tighten(limits.millicores,
                Millicores(ReadLimit(folder / "cpu.max"), ReadLimit(folder / "cpu.max", 1)));
      }
    }
    if (Contains("," + controllers + ",", ",memory,")) {
      for (const fs::path& folder : Lineage(mount / "memory", cgroup)) {
        Tighten(limits.memory, ReadLimit(folder / "memory.limit_in_bytes"));
      }
    }
    if (Contains("," + controllers + ",", ",cpu,")) {
      for (const fs::path& folder : Lineage(mount / "cpu", cgroup)) {
        Tighten(limits.millicores, Millicores(ReadLimit(folder / "cpu.cfs_quota_us"),
                                              ReadLimit(folder / "cpu.cfs_period_us")));
      }
    }
  }
  return limits;
}

}  // namespace headroom
