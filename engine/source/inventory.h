#pragma once

// These functions find the dumps in a location from names, sizes and manifests. They read no data
// file.

#include <functional>
#include <optional>
#include <string>

#include "engine/dumpfile/manifest.h"
#include "engine/storage/storage.h"

namespace headroom {

inline constexpr const char* kHeadroom = "Headroom";  // A value of FoundDump::tool.

// Whether one SQL or CSV file is whole is unknown until it is read.
enum class DumpState { kComplete, kPartial, kIncomplete, kDamaged, kUnknown, kMasked, kSubset };
constexpr auto EnumNames(DumpState /*tag*/) {
  return Spellings("Complete", "Partial", "Incomplete", "Damaged", "Unknown", "Masked", "Subset");
}

// Describes one dump. A field that cannot be determined is empty.
struct FoundDump {
  std::string location;
  std::string tool;
  DumpState state = DumpState::kUnknown;
  std::string problem;  // What it lacks, why it is damaged, or why its state is unknown.
  std::string started_at;
  std::string finished_at;
  std::optional<int64_t> tables;
  std::optional<int64_t> rows;
  int64_t files = 0;
  Bytes stored_bytes = 0;
  std::optional<RunIdentity> run;  // Only Headroom's own dumps have this and `manifest`.
  std::optional<Manifest> manifest;
  std::string proven_time;  // When it last passed a restore test.

  // Returns whether it is finished and has its files, whatever it holds.
  bool IsIntact() const {
    return state != DumpState::kIncomplete && state != DumpState::kDamaged &&
           state != DumpState::kUnknown;
  }
};

// Describes the dump at `input`. Throws kDumpNotFound if there is none.
FoundDump DescribeDump(const Input& input, Bytes job_memory);

// Calls `take` for the input's own dump; or else, in the order of their names, for its SQL and CSV
// files and for the dumps up to four folders down. A subfolder that it cannot read goes to `warn`.
void FindDumps(const Input& input, Bytes job_memory,
               const std::function<void(const FoundDump&)>& take,
               const std::function<void(const std::string&)>& warn);

}  // namespace headroom
