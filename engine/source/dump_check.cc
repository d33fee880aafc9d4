#include "engine/source/dump_check.h"

#include <spdlog/spdlog.h>

#include "engine/base/clock.h"
#include "engine/base/locate.h"
#include "engine/sizing/quantity.h"
#include "engine/source/complete_dump.h"

namespace headroom {

std::string VerifyDump(const std::string& location, Bytes job_memory, const std::stop_token& stop) {
  const auto storage = OpenStorage(location, stop);
  const CompleteDump dump(*storage, job_memory, stop);
  if (dump.manifest().foreign)
    return fmt::format("The dump's files are well-formed. It is {}'s, and has no checksums of them",
                       dump.manifest().foreign->tool);
  Budget budget(job_memory);
  PackedReader reader(*storage, dump.manifest().compression, budget);
  int64_t files = 0;
  Bytes bytes = 0;
  std::vector<std::string> damaged;
  const auto check = [&](const StoredFile& file) {
    ThrowIfStopped(stop);
    ++files;
    bytes += file.size;
    try {
      dump.RequirePresent(file);
      reader.Verify(file);
    } catch (const Error& error) {
      if (error.reason() != Reason::kDumpDamaged) throw;
      spdlog::warn("{}", error.what());
      damaged.push_back(file.name);
    }
  };
  ForEachFile(dump.manifest(), check);
  if (!damaged.empty()) {
    throw Located({Reason::kDumpDamaged, "the dump is damaged in {} of its {}: {}", damaged.size(),
                   Count(files, "file"), ListSome(damaged)},
                  {.file = damaged.front()});
  }
  return fmt::format("The dump's {} ({}) match its manifest", Count(files, "file"),
                     FormatSize(bytes));
}

}  // namespace headroom
