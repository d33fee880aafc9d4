#include "engine/format/layout.h"

#include <re2/re2.h>

#include "engine/base/error.h"
#include "engine/storage/checksum.h"
#include "engine/storage/storage.h"

namespace headroom {
namespace {

// Leaves room for every prefix and suffix within a file system's 255 bytes.
constexpr size_t kLongestStem = 210;

// Dumpling's rule. Escaping the hyphen keeps a table named `a-schema` apart from a's schema file.
std::string EscapeName(std::string_view name) {
  std::string escaped;
  for (size_t i = 0; i < name.size(); ++i) {
    const auto c = static_cast<unsigned char>(name[i]);
    if (c < 0x20 || Contains(R"(%"*./:<>?\|)", name.substr(i, 1)) ||
        EqualsIgnoringCase(name.substr(i, 7), "-schema")) {
      escaped += fmt::format("%{:02X}", c);
    } else {
      escaped += name[i];
    }
  }
  return escaped;
}

std::string StemOf(const TableName& name) {
  std::string stem = EscapeName(name.database) + "." + EscapeName(name.table);
  return stem.size() <= kLongestStem ? stem : "headroom_long." + Checksum::Of(stem);
}

// "2026-01-31T08:00:00Z" as "2026-01-31 08:00:00".
std::string DumplingTime(std::string_view time) {
  return fmt::format("{} {}", time.substr(0, 10), time.substr(11, 8));
}

}  // namespace

std::string DatabaseFileName(std::string_view database) {
  return EscapeName(database) + "-schema-create.sql";
}

std::string SchemaFileName(const TableName& name) { return StemOf(name) + "-schema.sql"; }

std::string DataFileName(const TableName& name, int64_t chunk, int64_t part, Format format) {
  return fmt::format("{}.{:09}{:04}.{}", StemOf(name), chunk, part, NameOf(format));
}

bool IsDumpFile(std::string_view name) {
  static const RE2 kPattern(
      R"([^.]+(-schema-create\.sql|\.[^.]+(-schema\.sql|\.\d{13,}\.(sql|csv)))(\.zst|\.gz)?)");
  return name == kManifestFile || name == kMetadataFile || name.starts_with(kPartialPrefix) ||
         RE2::FullMatch({name.data(), name.size()}, kPattern);
}

// Not `SET NAMES binary`: the server must convert ENUM members and defaults to the column's set.
std::string SchemaFileText(std::string_view create_statement) {
  return fmt::format(
      "/*!40014 SET FOREIGN_KEY_CHECKS=0*/;\n/*!40101 SET NAMES utf8mb4*/;\n"
      "/*!40103 SET TIME_ZONE='+00:00'*/;\n{};\n",
      create_statement);
}

std::string CreateStatementIn(std::string_view schema_file_text, std::string_view file) {
  const size_t newline = schema_file_text.find("\nCREATE ");
  if (newline == std::string_view::npos || !schema_file_text.ends_with(";\n")) {
    throw Error(Reason::kDumpDamaged, "{} does not hold a CREATE statement", file);
  }
  schema_file_text.remove_suffix(2);
  return std::string(schema_file_text.substr(newline + 1));
}

std::string MetadataText(const Manifest& manifest) {
  std::string text = fmt::format("Started dump at: {}\n", DumplingTime(manifest.started_at));
  if (manifest.binlog) {
    text +=
        fmt::format("SHOW MASTER STATUS:\n\tLog: {}\n\tPos: {}\n\tGTID:{}\n\n",
                    manifest.binlog->file, manifest.binlog->position, manifest.binlog->gtid_set);
  }
  return text + fmt::format("Finished dump at: {}\n", DumplingTime(manifest.finished_at));
}

}  // namespace headroom
