#pragma once

// Which dumps are in a place, from names, sizes and manifests. It reads no data file.

#include <functional>
#include <optional>
#include <string>

#include "engine/dumpfile/manifest.h"
#include "engine/storage/storage.h"

namespace headroom {

inline constexpr const char* kHeadroom = "Headroom";  // A FoundDump::tool.

// Whether one SQL or CSV file is whole is unknown until it is read.
enum class DumpState { kComplete, kIncomplete, kDamaged, kUnknown };
constexpr auto EnumNames(DumpState /*tag*/) {
  return Spellings("Complete", "Incomplete", "Damaged", "Unknown");
}

// What cannot be told is empty.
struct FoundDump {
  std::string location;
  std::string tool;
  DumpState state = DumpState::kUnknown;
  std::string problem;  // Why it is damaged, or why its state is unknown.
  std::string started_at;
  std::string finished_at;
  std::optional<int64_t> tables;
  std::optional<int64_t> rows;
  int64_t files = 0;
  Bytes stored_bytes = 0;
  std::optional<RunIdentity> run;  // These two only of Headroom's own.
  std::optional<Manifest> manifest;
};

// Throws kDumpNotFound.
FoundDump DescribeDump(const Input& input, Bytes job_memory);

// Calls `take` for the input's own dump; or else, in the order of their names, for its SQL and CSV
// files and for the dumps up to four folders down. A subfolder that it cannot read goes to `warn`.
void FindDumps(const Input& input, Bytes job_memory,
               const std::function<void(const FoundDump&)>& take,
               const std::function<void(const std::string&)>& warn);

}  // namespace headroom
