#include "engine/source/inventory.h"

#include <re2/re2.h>

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/dumpfile/layout.h"
#include "engine/sizing/retry.h"
#include "engine/source/check_record.h"
#include "engine/source/complete_dump.h"
#include "engine/source/foreign/foreign_dump.h"

namespace headroom {
namespace {

constexpr int kDeepestFolder = 4;

std::string TimeOf(const Storage& folder, const std::string& name) {
  const auto time = folder.WrittenAt(name);
  return time ? UtcTime(*time) : "";
}

FoundDump DescribeFile(const Storage& folder, const std::string& name, Bytes size) {
  const std::string place = folder.location();
  return {.location = place + (place.ends_with('/') ? "" : "/") + name,
          .finished_at = TimeOf(folder, name),
          .files = 1,
          .stored_bytes = size};
}

void DescribeOwn(const Storage& folder, const Listing& files, Bytes job_memory, FoundDump& found) {
  found.tool = kHeadroom;
  // The manifest's time replaces it, if there is one.
  found.started_at = TimeOf(folder, kOwnerFile);
  if (files.contains(kOwnerFile)) found.run = ReadOwner(folder).run;
  if (!files.contains(kManifestFile)) {
    found.state = DumpState::kIncomplete;
    return;
  }
  const CompleteDump dump(folder, job_memory, {});
  const Manifest& manifest = found.manifest.emplace(dump.manifest());
  found.started_at = manifest.started_at;
  found.finished_at = manifest.finished_at;
  found.tables = std::ssize(manifest.tables);
  found.rows = 0;
  for (const DumpedTable& table : manifest.tables) *found.rows += table.Rows();
  ForEachFile(manifest, [&](const StoredFile& file) { dump.RequirePresent(file); });
  found.state = manifest.IsPartial() ? DumpState::kPartial : DumpState::kComplete;
  if (manifest.IsSubset()) found.state = DumpState::kSubset;
  if (manifest.masked) found.state = DumpState::kMasked;
  if (manifest.IsPartial()) found.problem = "it lacks " + DescribeOmissions(manifest.omissions);
  if (files.contains(kChecksFile)) found.proven_time = ReadCheckRecord(folder, dump).proven_time;
}

std::optional<FoundDump> DescribeFolder(const Storage& folder, const Listing& files,
                                        Bytes job_memory) {
  FoundDump found{.location = folder.location()};
  for (const auto& [name, size] : files) {
    if (name.starts_with('.')) continue;
    ++found.files;
    found.stored_bytes += size;
  }
  try {
    // Many other programs write a manifest.json, and a copy may have left the hidden marker behind.
    if (files.contains(kOwnerFile) ||
        (files.contains(kManifestFile) && files.contains(kMetadataFile))) {
      DescribeOwn(folder, files, job_memory, found);
      return found;
    }
    const std::optional<ForeignDump> foreign = RecognizeForeignDump(folder, files);
    if (!foreign) return std::nullopt;
    found.tool = foreign->tool;
    found.state = foreign->complete ? DumpState::kComplete : DumpState::kIncomplete;
    found.started_at = foreign->started_at;
    found.finished_at = foreign->finished_at;
    found.tables = foreign->tables;
  } catch (const Error& error) {
    if (OutcomeOf(error.reason()) != Outcome::kFailed) throw;
    if (error.reason() == Reason::kDumpDamaged) found.state = DumpState::kDamaged;
    found.problem = error.what();
  }
  return found;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by kDeepestFolder.
void Search(const Storage& folder, int depth, Bytes job_memory,
            const std::function<void(const FoundDump&)>& take,
            const std::function<void(const std::string&)>& warn) {
  static const RE2 kDataFile(R"((?i)[^.].*\.(sql|csv|tsv)(\.(gz|zst|snappy))?)");
  const Listing files = folder.List();
  if (const auto dump = DescribeFolder(folder, files, job_memory)) {
    take(*dump);
    return;
  }
  for (const auto& [name, size] : files) {
    if (RE2::FullMatch(name, kDataFile)) take(DescribeFile(folder, name, size));
  }
  if (depth == kDeepestFolder) return;
  auto subfolders = folder.Subfolders();
  std::ranges::sort(subfolders, {}, &Storage::location);
  for (const auto& subfolder : subfolders) {
    try {
      Search(*subfolder, depth + 1, job_memory, take, warn);
    } catch (const Error& error) {
      if (error.reason() != Reason::kStorageFailed) throw;
      warn(error.what());
    }
  }
}

}  // namespace

FoundDump DescribeDump(const Input& input, Bytes job_memory) {
  if (input.size) return DescribeFile(*input.folder, input.file, *input.size);
  std::optional<FoundDump> found;
  if (!input.IsPipe()) found = DescribeFolder(*input.folder, input.folder->List(), job_memory);
  if (found) return *std::move(found);
  throw Error(Reason::kDumpNotFound,
              "{} is not a dump; check the path, or look below it with headroom list",
              input.location());
}

void FindDumps(const Input& input, Bytes job_memory,
               const std::function<void(const FoundDump&)>& take,
               const std::function<void(const std::string&)>& warn) {
  if (input.file.empty()) {
    Search(*input.folder, 0, job_memory, take, warn);
  } else {
    take(DescribeDump(input, job_memory));
  }
}

}  // namespace headroom
