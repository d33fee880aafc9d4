#include "engine/source/foreign/foreign_dump.h"

#include <re2/re2.h>

#include <algorithm>

#include "engine/dumpfile/layout.h"
#include "engine/rows/scanner.h"
#include "engine/source/foreign/dumpling_layout.h"
#include "engine/source/foreign/mydumper_layout.h"
#include "engine/source/foreign/shell_layout.h"

namespace headroom {
namespace {

constexpr const char* kUnfinishedMetadata = "metadata.partial";
constexpr Bytes kPeekMemory = 20 * kMiB;

// The times stand first and last in a file that may be long, so it is read line by line.
void ReadTimes(const Storage& storage, const std::string& name, Surveyor& surveyor,
               ForeignDump& dump) {
  static const RE2 kTime(R"((# )?(Started|Finished) dump at: ([\d :-]{19})\r?)");
  const auto source = storage.Open(name);
  Scanner scanner(*source, name, surveyor.scratch());
  while (scanner.Peek() != Scanner::kEnd) {
    const std::string_view ahead = scanner.Ahead(kKiB);
    const std::string_view line = ahead.substr(0, ahead.find('\n'));
    std::string comment;
    std::string which;
    std::string time;
    if (RE2::FullMatch({line.data(), line.size()}, kTime, &comment, &which, &time))
      (which == "Started" ? dump.started_at : dump.finished_at) = time;
    if (!comment.empty()) dump.tool = kMydumper;
    scanner.Advance(std::min(line.size() + 1, ahead.size()));
  }
}

// Old mydumper's `metadata` reads as Dumpling's does, but its files start otherwise.
bool StartsAsMydumpers(const Listing& files, Surveyor& surveyor) {
  const auto schema = std::ranges::find_if(
      files, [](const auto& file) { return PlainName(file.first).ends_with("-schema.sql"); });
  if (schema == files.end()) return false;
  Scanner scanner(surveyor.Open(schema->first), schema->first, surveyor.scratch());
  return RE2::PartialMatch(std::string(scanner.Ahead(80).substr(0, 80)),
                           R"(^/\*!40101 SET NAMES \w+\*/;\n/\*!40014 )");
}

int64_t CountTables(const Listing& files) {
  int64_t tables = 0;
  for (const auto& [name, size] : files) {
    const std::string_view plain = PlainName(name);
    tables += static_cast<int>(plain.ends_with("-schema.sql")) -
              static_cast<int>(plain.ends_with("-schema-view.sql"));
  }
  return std::max<int64_t>(tables, 0);
}

}  // namespace

std::string_view PlainName(std::string_view file) {
  for (const std::string_view suffix : {".gz", ".gzip", ".zst", ".zstd", ".snappy"}) {
    if (file.ends_with(suffix)) return file.substr(0, file.size() - suffix.size());
  }
  return file;
}

std::optional<ForeignDump> RecognizeForeignDump(const Storage& storage, const Listing& files) {
  if (files.contains(kManifestFile) || files.contains(kOwnerFile)) return std::nullopt;
  if (auto dump = RecognizeShellDump(storage, files)) return dump;
  const bool has_metadata = files.contains(kMetadataFile);
  if (!has_metadata && !files.contains(kUnfinishedMetadata)) return std::nullopt;

  Surveyor surveyor(storage, kPeekMemory, {});
  ForeignDump dump{has_metadata ? kDumpling : kMydumper, false, "", "", CountTables(files)};
  ReadTimes(storage, has_metadata ? kMetadataFile : kUnfinishedMetadata, surveyor, dump);
  if (dump.tool == kDumpling && StartsAsMydumpers(files, surveyor)) dump.tool = kMydumper;
  dump.complete = has_metadata && !dump.started_at.empty() && !dump.finished_at.empty();
  return dump;
}

Manifest SurveyForeignDump(const ForeignDump& dump, const Storage& storage, const Listing& files,
                           Bytes memory, const std::stop_token& stop) {
  if (!dump.complete) {
    throw Error(Reason::kDumpIncomplete,
                "the {} in {} does not say that {} finished; let it, or dump again",
                dump.tool == kMysqlShell ? "dump" : kMetadataFile, storage.location(), dump.tool);
  }
  Surveyor surveyor(storage, memory, stop);
  Manifest manifest = dump.tool == kDumpling   ? SurveyDumplingFolder(surveyor, files)
                      : dump.tool == kMydumper ? SurveyMydumperFolder(surveyor, files, memory)
                                               : SurveyShellFolder(surveyor, files, memory);
  manifest.started_at = dump.started_at;
  manifest.finished_at = dump.finished_at;
  manifest.foreign->tool = dump.tool;
  manifest.foreign->decompressor_memory = surveyor.decompressor_memory();
  return manifest;
}

}  // namespace headroom
