#include "engine/source/complete_dump.h"

#include "engine/base/error.h"
#include "engine/base/locate.h"
#include "engine/dumpfile/layout.h"
#include "engine/dumpfile/replacement.h"
#include "engine/sizing/costs.h"
#include "engine/sizing/quantity.h"
#include "engine/source/foreign/foreign_dump.h"

namespace headroom {

CompleteDump::CompleteDump(const Storage& storage, Bytes job_memory, const std::stop_token& stop)
    : sizes_(storage.List()) {
  const std::optional<ForeignDump> foreign = RecognizeForeignDump(storage, sizes_);
  manifest_ = foreign
                  ? SurveyForeignDump(*foreign, storage, sizes_, job_memory - kJobBaseCost, stop)
                  : ReadManifest(storage, job_memory);
  TakeFingerprint();
}

CompleteDump::CompleteDump(Manifest surveyed) : manifest_(std::move(surveyed)) {
  TakeFingerprint();
}

// The fingerprint covers the content, so that saving the manifest with other spacing does not make
// it a new dump.
void CompleteDump::TakeFingerprint() {
  Checksum checksum;
  checksum.Add(manifest_.started_at + manifest_.finished_at);
  for (const DumpedTable& table : manifest_.tables) {
    checksum.Add(table.name.Quoted() + table.schema.checksum);
    for (const DataFile& file : table.files) checksum.Add(file.stored.checksum);
  }
  for (const DumpedObject& object : manifest_.objects) checksum.Add(object.schema.checksum);
  fingerprint_ = checksum.Hex();
}

Manifest CompleteDump::ReadManifest(const Storage& storage, Bytes job_memory) const {
  const auto found = sizes_.find(kManifestFile);
  if (found == sizes_.end() && sizes_.contains(kOwnerFile)) {
    throw Error(
        Reason::kDumpIncomplete,
        "the dump in {} is incomplete: it has no {}; let the dump finish, or run it again{}",
        storage.location(), kManifestFile,
        HasWholeReplacement(storage)
            ? fmt::format(". Until then, the whole dump is in its folder {}", kReplacementFolder)
            : "");
  }
  if (found == sizes_.end()) {
    throw Error(Reason::kDumpNotFound,
                "{} holds no finished dump: it has neither Headroom's {}, nor Dumpling's or "
                "mydumper's {}, nor "
                "MySQL Shell's @.json; check the path, which for an SQL or CSV file is the file's",
                storage.location(), kManifestFile, kMetadataFile);
  }
  // This covers the text while it grows, what is parsed from it, and the listing.
  const Bytes needed = kJobBaseCost + 5 * found->second;
  if (needed > job_memory) {
    throw Error(Reason::kMemoryLimitTooSmall,
                "the dump's {} of {} is too large for the job's memory limit of {}; raise it to at "
                "least {}",
                kManifestFile, FormatSize(found->second), FormatSize(job_memory),
                FormatQuantity(RoundUpToMiB(needed)));
  }
  return ParseManifest(ReadAll(*storage.Open(kManifestFile), kManifestFile, found->second));
}

void CompleteDump::Restrict(Content content) {
  if (content == Content::kAll || content == manifest_.content) return;
  if (manifest_.content != Content::kAll) {
    throw Error(Reason::kInvalidSpec,
                "the dump was made with content {}, so it has no {}; use another dump",
                NameOf(manifest_.content), content == Content::kData ? "rows" : "schema");
  }
  manifest_.content = content;
  fingerprint_ = Checksum::Of(fingerprint_ + std::string(NameOf(content)));
  if (content == Content::kSchema) {
    for (DumpedTable& table : manifest_.tables) table.files.clear();
  } else {
    std::erase_if(manifest_.objects,
                  [](const DumpedObject& dumped) { return !HoldsData(dumped.object.kind); });
  }
}

void CompleteDump::RequirePresent(const StoredFile& file) const {
  if (manifest_.foreign) return;  // The survey has read it.
  const auto found = sizes_.find(file.name);
  if (found != sizes_.end() && found->second == file.size) return;
  throw Located(
      {Reason::kDumpDamaged, "{} {}; restore it from another copy, or dump again", file.name,
       found == sizes_.end()
           ? "is missing from the dump"
           : fmt::format("has {} bytes where the manifest says {}", found->second, file.size)},
      {.file = file.name});
}

}  // namespace headroom
