#include "engine/dumpfile/layout.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "engine/base/error.h"
#include "engine/sql/syntax/tokens.h"
#include "engine/storage/checksum.h"
#include "engine/storage/storage.h"

namespace headroom {
namespace {

// Leaves room for every prefix and suffix within a file system's 255 bytes.
constexpr size_t kLongestStem = 210;

constexpr std::string_view kObjectStart = "\nDELIMITER ;;\n";
constexpr std::string_view kObjectEnd = "\n;;\nDELIMITER ;\n";

// This follows Dumpling's rule. Escaping the hyphen keeps a table named `a-schema` apart from a's
// schema file.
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

// Turns "2026-01-31T08:00:00Z" into "2026-01-31 08:00:00".
std::string DumplingTime(std::string_view time) {
  return fmt::format("{} {}", time.substr(0, 10), time.substr(11, 8));
}

}  // namespace

std::string DatabaseFileName(std::string_view database, Content content) {
  return EscapeName(database) +
         (content == Content::kData ? "-schema-create.txt" : "-schema-create.sql");
}

std::string SchemaFileName(const TableName& name, Content content) {
  return StemOf(name) + (content == Content::kData ? "-schema.txt" : "-schema.sql");
}

std::string AccountFileName(const Account& account) {
  return StemOf({"mysql", account.Display()}) + ".account-schema-post.sql";
}

// Lightning passes over this suffix, and would take most others for a table's rows.
std::string ObjectFileName(const Object& object) {
  if (object.kind == ObjectKind::kPolicy)
    return EscapeName(object.name.table) + "-placement-policy-create.sql";
  return fmt::format("{}.{}-schema-post.sql", StemOf(object.name), NameOf(object.kind));
}

std::string InvalidObjectFileName(const Object& object) {
  return fmt::format("{}.{}-schema-post.txt", StemOf(object.name), NameOf(object.kind));
}

std::string DataFileName(const TableName& name, int64_t chunk, int64_t part, Format format) {
  return fmt::format("{}.{:09}{:04}.{}", StemOf(name), chunk, part, NameOf(format));
}

bool IsDumpFile(std::string_view name) {
  static const RE2 kPattern(
      R"([^.]+(-(schema|placement-policy)-create\.(sql|txt)|)"
      R"(\.[^.]+(-schema\.(sql|txt)|\.[a-z]+-schema-post\.(sql|txt)|\.\d{13,}\.(sql|csv))))"
      R"((\.zst|\.gz)?(\.age)?)");
  return name == kManifestFile || name == kMetadataFile || name == kJournalFile ||
         name == kPrunedFile || name == kChecksFile || name.starts_with(kPartialPrefix) ||
         name.starts_with(kSpreadPrefix) || RE2::FullMatch({name.data(), name.size()}, kPattern);
}

// The file does not use `SET NAMES binary`, because the server must convert ENUM members and
// defaults to the column's set.
std::string SchemaFileText(std::string_view create_statement) {
  return fmt::format(
      "/*!40014 SET FOREIGN_KEY_CHECKS=0*/;\n/*!40101 SET NAMES utf8mb4*/;\n"
      "/*!40103 SET TIME_ZONE='+00:00'*/;\n{};\n",
      create_statement);
}

std::string ObjectFileText(const Object& object, const ObjectDefinition& definition) {
  std::string text = "/*!40101 SET NAMES utf8mb4*/;";
  for (const auto& [name, value] : definition.settings) {
    if (name != kObjectCharset && name != kObjectDatabaseCollation)
      text += fmt::format("\nSET {} = {};", name, QuoteString(value));
  }
  text += fmt::format("{}{}{}", kObjectStart, definition.create, kObjectEnd);
  if (definition.last_value.empty()) return text;
  return text +
         fmt::format("DO SETVAL({}, {});\n", QuoteName(object.name.table), definition.last_value);
}

std::string CreateStatementIn(std::string_view schema_file_text, std::string_view file) {
  // A stored program has semicolons of its own.
  const size_t start = schema_file_text.find(kObjectStart);
  const size_t end = schema_file_text.rfind(kObjectEnd);
  if (start < schema_file_text.find("\nCREATE ") && end != std::string_view::npos && end > start) {
    return std::string(schema_file_text.substr(0, end).substr(start + kObjectStart.size()));
  }
  Tokens statement;
  // A server prints strings in single quotes, so what mydumper has in double quotes is a name.
  Tokens tokens = Tokenize(schema_file_text, "ANSI_QUOTES");
  UseBackticks(tokens);
  for (Token& token : tokens) {
    if (!token.Is(";")) {
      statement.push_back(std::move(token));
    } else if (!statement.empty() && statement.front().Is("CREATE")) {
      return std::string(Trim(Join(statement) + token.space));
    } else {
      statement.clear();
    }
  }
  throw Error(Reason::kDumpDamaged, "{} does not hold a CREATE statement", file);
}

std::string AccountFileText(const std::vector<std::string>& statements) {
  return fmt::format("{};\n", fmt::join(statements, ";\n"));
}

std::vector<Tokens> AccountStatementsIn(std::string_view text, std::string_view file) {
  std::vector<Tokens> statements;
  Tokens statement;
  for (Token& token : Tokenize(text)) {
    if (token.Is(";")) {
      statement.emplace_back();
      statements.push_back(std::exchange(statement, {}));
    } else {
      statement.push_back(std::move(token));
    }
  }
  const auto is_grant = [](const Tokens& each) {
    return each[0].Is("GRANT") || each[0].Is("REVOKE") ||
           (each[0].Is("SET") && each[1].Is("DEFAULT"));
  };
  if (statements.empty() || !statements[0][0].Is("CREATE") ||
      !std::all_of(statements.begin() + 1, statements.end(), is_grant)) {
    throw Error(Reason::kDumpDamaged, "{} does not hold a CREATE statement and then grants", file);
  }
  return statements;
}

std::string MetadataText(const Manifest& manifest) {
  std::string text = fmt::format("Started dump at: {}\n", DumplingTime(manifest.started_at));
  std::optional<BinlogPosition> log = manifest.binlog;
  if (!manifest.timestamp.empty()) log = {"tidb-binlog", manifest.timestamp};
  if (log) {
    text += fmt::format("SHOW MASTER STATUS:\n\tLog: {}\n\tPos: {}\n\tGTID:{}\n\n", log->file,
                        log->position, log->gtid_set);
  }
  return text + fmt::format("Finished dump at: {}\n", DumplingTime(manifest.finished_at));
}

}  // namespace headroom
