#include "engine/source/foreign/shell_layout.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "engine/dumpfile/layout.h"
#include "engine/rows/delimited_rows.h"
#include "engine/source/foreign/foreign_schema.h"
#include "engine/sql/syntax/definitions.h"

namespace headroom {
namespace {

using nlohmann::json;
using Names = std::vector<std::string>;

constexpr const char* kFirstFile = "@.json";
constexpr const char* kLastFile = "@.done.json";

// Returns the member, without a copy: copying recurses as deep as the file nests.
const json& Member(const json& object, const std::string& key) {
  static const json kNothing;
  return object.contains(key) ? object[key] : kNothing;
}

// Returns a time that stands at the start of the file or, in @.json, at its end.
std::string TimeIn(const Storage& storage, const std::string& file, const std::string& key) {
  const auto source = storage.Open(file);
  std::string text(key == "end" ? kKiB : kLargestSchemaFile, '\0');
  size_t size = 0;
  while (const size_t more = size < text.size() ? source->Read(std::span(text).subspan(size)) : 0)
    size += more;
  std::string time;
  RE2::PartialMatch({text.data(), size}, "\"" + key + R"re(":\s*"([\d :-]{19})")re", &time);
  return time;
}

DelimitedLayout LayoutOf(const json& options) {
  DelimitedLayout layout{options.at("columns").get<Names>()};
  for (const std::string& column : layout.columns) {
    const json& function = Member(Member(options, "decodeColumns"), column);
    if (!function.is_null() && function != "UNHEX" && function != "FROM_BASE64")
      throw Error(Reason::kUnsupportedDump, "the column {} is in an unknown encoding", column);
    layout.codings.push_back(function.is_null()    ? DelimitedLayout::Coding::kPlain
                             : function == "UNHEX" ? DelimitedLayout::Coding::kHex
                                                   : DelimitedLayout::Coding::kBase64);
  }
  layout.field_end = options.value("fieldsTerminatedBy", layout.field_end);
  layout.line_end = options.value("linesTerminatedBy", layout.line_end);
  layout.quote = options.value("fieldsEnclosedBy", layout.quote);
  layout.escape = options.value("fieldsEscapedBy", layout.escape);
  return layout;
}

// Names come from the `basenames` maps, and no file is opened that the folder's listing lacks.
class ShellFolder {
 public:
  ShellFolder(Surveyor& surveyor, const Listing& files, Bytes memory)
      : surveyor_(surveyor),
        files_(files),
        schemas_(surveyor, manifest_, ForeignSchemas::Style::kClient, memory),
        memory_(memory) {}

  Manifest Survey() && {
    WithJson(kLastFile, [&](json& done) { done_ = std::move(done); });
    WithJson(kFirstFile, [&](const json& dump) {
      RequireKnown(dump);
      manifest_.foreign = {.time_zone = dump.value("tzUtc", false) ? "+00:00" : ""};
      for (const std::string& database : dump.at("schemas").get<Names>())
        AddDatabase(database, dump.at("basenames").at(database).get<std::string>());
    });
    schemas_.Finish();
    return std::move(manifest_);
  }

 private:
  static void RequireKnown(const json& dump) {
    const auto version = dump.at("version").get<std::string>();
    std::string unknown =
        version.starts_with("1.") || version.starts_with("2.") ? "" : "format " + version;
    for (const json& capability : Member(dump, "capabilities")) {
      const auto id = capability.at("id").get<std::string>();
      if (id != "partition_awareness" && id != "multifile_schema_ddl") unknown = id;
    }
    if (unknown.empty()) return;
    throw Error(Reason::kUnsupportedDump,
                "the dump uses {}, which this release cannot read; load it with MySQL Shell",
                Abbreviate(unknown, 80));
  }

  StoredFile File(const std::string& name) const {
    const auto found = files_.find(name);
    if (found != files_.end()) return {name, found->second};
    throw Error(Reason::kDumpDamaged,
                "{} is missing from the dump; restore it from another copy, or dump again",
                Abbreviate(name, 300));
  }

  // Parsed, a file of short values takes up to sixteen times its size.
  void WithJson(const std::string& name, const std::function<void(json&)>& use) {
    StoredFile file = File(name);
    try {
      json parsed = json::parse(surveyor_.ReadText(file, memory_ / 24));
      use(parsed);
    } catch (const json::exception& error) {
      throw Error(Reason::kDumpDamaged, "{} is not as MySQL Shell writes it: {}", name,
                  Abbreviate(error.what(), 200));
    }
  }

  void ReadObjects(const std::string& name, const std::string& database) {
    StoredFile file = File(name);
    schemas_.Read(file, database);
  }

  void AddDatabase(const std::string& database, const std::string& base) {
    WithJson(base + ".json", [&](const json& schema) {
      if (!Member(schema, "libraries").empty())
        throw Error(Reason::kUnsupportedDump,
                    "the dump of {} has libraries; load it with MySQL Shell", database);
      DumpedDatabase dumped{database, {}, "CREATE DATABASE " + QuoteName(database)};
      if (schema.value("includesDdl", true)) {
        StoredFile file = File(base + ".sql");
        dumped = schemas_.Read(file, database).database.value_or(dumped);
      }
      manifest_.databases.push_back(std::move(dumped));
      for (const char* part : {".routines.sql", ".events.sql"}) {
        if (files_.contains(base + part)) ReadObjects(base + part, database);
      }
      const auto base_of = [&](const json& name) {
        return schema.at("basenames").at(name.get<std::string>()).get<std::string>();
      };
      for (const json& view : Member(schema, "views"))
        ReadObjects(base_of(view) + ".sql", database);
      for (const json& table : Member(schema, "tables"))
        AddTable({database, table.get<std::string>()}, base_of(table));
    });
  }

  void AddTable(const TableName& name, const std::string& base) {
    WithJson(base + ".json", [&](const json& about) {
      if (!about.value("includesDdl", true)) {
        throw Error(Reason::kUnsupportedDump,
                    "the dump has rows of {} but not its definition; dump it without dataOnly",
                    name.Display());
      }
      DumpedTable table{name, true, File(base + ".sql")};
      const SchemaFile schema = schemas_.ReadTable(table.schema, name.database);
      if (!Member(about, "triggers").empty()) ReadObjects(base + ".triggers.sql", name.database);
      if (about.value("includesData", true)) AddRows(table, schema, about, base);
      manifest_.tables.push_back(std::move(table));
    });
  }

  void AddRows(DumpedTable& table, const SchemaFile& schema, const json& about,
               const std::string& base) {
    const json& options = about.at("options");
    const std::string names = options.value("defaultCharacterSet", "utf8mb4");
    if (!RE2::FullMatch(names, R"([a-z0-9]+)"))
      throw Error(Reason::kDumpDamaged, "{}.json names no character set", base);
    table.charsets = CharsetsIn(schema.create_table, names);
    manifest_.foreign->raw_text = !names.starts_with("utf8");
    table.open_rows = [layout = LayoutOf(options)](Source& input, const std::string& file,
                                                   Buffer& scratch) {
      return OpenDelimitedRows(input, file, scratch, layout);
    };

    Names parts;
    for (const json& partition : Member(about, "basenames"))
      parts.push_back(partition.get<std::string>());
    if (parts.empty()) parts.push_back(base);
    const std::string extension = "." + about.at("extension").get<std::string>();
    for (const std::string& part : parts) {
      // A table that has too few rows to cut is written whole.
      if (!about.value("chunking", true) || files_.contains(part + extension)) {
        table.files.push_back({File(part + extension)});
        continue;
      }
      // Two @ mark the last chunk.
      for (int64_t chunk = 0;; ++chunk) {
        const std::string last = fmt::format("{}@@{}{}", part, chunk, extension);
        const bool ends = files_.contains(last);
        table.files.push_back({File(ends ? last : fmt::format("{}@{}{}", part, chunk, extension))});
        if (ends) break;
      }
    }
    for (DataFile& file : table.files) surveyor_.Count(file, table.open_rows);
    const json& rows =
        Member(Member(Member(done_, "tableRows"), table.name.database), table.name.table);
    if (!rows.is_null()) RequireRows(table, rows.get<int64_t>(), kLastFile);
  }

  Surveyor& surveyor_;
  const Listing& files_;
  Manifest manifest_;
  ForeignSchemas schemas_;
  Bytes memory_;
  json done_;
};

}  // namespace

std::optional<ForeignDump> RecognizeShellDump(const Storage& storage, const Listing& files) {
  static const RE2 kTableFile(R"([^@]+@[^@]+\.json)");
  if (!files.contains(kFirstFile)) return std::nullopt;
  ForeignDump dump{kMysqlShell, files.contains(kLastFile), TimeIn(storage, kFirstFile, "begin")};
  if (dump.complete) dump.finished_at = TimeIn(storage, kLastFile, "end");
  for (const auto& [name, size] : files) dump.tables += RE2::FullMatch(name, kTableFile) ? 1 : 0;
  return dump;
}

Manifest SurveyShellFolder(Surveyor& surveyor, const Listing& files, Bytes memory) {
  return ShellFolder(surveyor, files, memory).Survey();
}

}  // namespace headroom
