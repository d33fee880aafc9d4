#include "engine/source/foreign/dumpling_layout.h"

#include <re2/re2.h>

#include <algorithm>

#include "engine/dumpfile/layout.h"
#include "engine/rows/row_source.h"
#include "engine/sql/syntax/definitions.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {
namespace {

std::string Unescaped(std::string_view name) {
  static const RE2 kEscape("%([0-9A-F]{2})");
  std::string plain;
  for (size_t i = 0; i < name.size(); ++i) {
    unsigned code = 0;
    const bool escaped = RE2::FullMatch(std::string(name.substr(i, 3)), kEscape, RE2::Hex(&code));
    plain += escaped ? static_cast<char>(code) : name[i];
    i += escaped ? 2 : 0;
  }
  return plain;
}

class Outliner {
 public:
  void Add(const std::string& name, Bytes size) {
    static const RE2 kFile(R"((.*)\.(sql|csv)(\.[a-z]+)?)", RE2::Latin1);
    static const RE2 kOfDatabase(R"(([^.]+)-(schema|placement-policy)-create)", RE2::Latin1);
    static const RE2 kOfTable(R"(([^.]+)\.([^.]+?)(-schema|-schema-view|-schema-sequence|\.\d+))",
                              RE2::Latin1);
    std::string stem;
    std::string extension;
    std::string suffix;
    if (name.starts_with('.') || !RE2::FullMatch(name, kFile, &stem, &extension, &suffix)) return;
    if (!suffix.empty() && PlainName(name) == name) {
      throw Error(Reason::kUnsupportedDump,
                  "{} is not plain, gzip, zstd or snappy; decompress the dump first", name);
    }
    // A file that was decompressed beside its original would be loaded twice.
    if (suffix_.value_or(suffix) != suffix) {
      throw Error(Reason::kUnsupportedDump,
                  "{} is not compressed as the other files are; keep one dump to a folder", name);
    }
    suffix_ = suffix;

    const StoredFile file{name, size};
    std::string database;
    std::string table;
    std::string role;
    if (RE2::FullMatch(stem, kOfDatabase, &database, &role)) {
      if (role == "schema") manifest_.databases.push_back({Unescaped(database), file});
      if (role != "schema")
        manifest_.objects.push_back({{ObjectKind::kPolicy, {"", Unescaped(database)}}, file});
      return;
    }
    if (!RE2::FullMatch(stem, kOfTable, &database, &table, &role)) {
      throw Error(Reason::kUnsupportedDump,
                  "{} is not named as Dumpling names a database's or a table's files; move it away",
                  name);
    }
    const TableName owner{Unescaped(database), Unescaped(table)};
    if (role == "-schema") {
      tables_[owner].schema = file;
    } else if (role.starts_with('-')) {
      manifest_.objects.push_back(
          {{role == "-schema-view" ? ObjectKind::kView : ObjectKind::kSequence, owner}, file});
    } else {
      Agree(extension == "sql" ? Format::kSql : Format::kCsv, name);
      tables_[owner].files.push_back({file});
    }
  }

  Manifest Finish() && {
    // A view's `-schema` file only stands in for it.
    for (const DumpedObject& dumped : manifest_.objects) tables_.erase(dumped.object.name);
    for (auto& [name, table] : tables_) {
      if (table.schema.name.empty()) {
        throw Error(Reason::kUnsupportedDump,
                    "the dump has rows of {} but no {}; dump it with its schema", name.Display(),
                    SchemaFileName(name));
      }
      table.name = name;
      manifest_.tables.push_back(std::move(table));
    }
    std::ranges::stable_sort(manifest_.objects, {},
                             [](const DumpedObject& dumped) { return dumped.object.kind; });
    manifest_.format = format_.value_or(Format::kSql);
    return std::move(manifest_);
  }

 private:
  void Agree(Format format, const std::string& name) {
    if (format_.value_or(format) != format) {
      throw Error(Reason::kUnsupportedDump,
                  "{} is {} where other files are {}; keep one dump to a folder", name,
                  NameOf(format), NameOf(format_.value_or(format)));
    }
    format_ = format;
  }

  Manifest manifest_;
  std::map<TableName, DumpedTable> tables_;
  std::optional<Format> format_;
  std::optional<std::string> suffix_;
};

std::string ReadSchema(Surveyor& surveyor, StoredFile& file) {
  std::string text = surveyor.ReadText(file, kLargestSchemaFile);
  // Only Headroom writes this, and its text is not all UTF-8 as Dumpling's is.
  if (Contains(text.substr(0, text.find("CREATE")), "SET TIME_ZONE=")) {
    throw Error(Reason::kDumpIncomplete,
                "{} is of a Headroom dump whose {} is missing; restore that", file.name,
                kManifestFile);
  }
  return text;
}

RowOpener OpenerFor(Format format, std::vector<std::string> columns) {
  return [format, columns = std::move(columns)](Source& input, const std::string& file,
                                                Buffer& scratch) {
    auto source = OpenRows(format, input, file, scratch, columns);
    for (const std::string& name : source->columns()) {
      if (std::ranges::any_of(columns, std::bind_front(EqualsIgnoringCase, name))) continue;
      throw Error(
          Reason::kUnsupportedDump,
          "{} names the column \"{}\", which its table lacks; a CSV file needs its header row",
          file, Abbreviate(name, 80));
    }
    return source;
  };
}

}  // namespace

Manifest OutlineDumplingFolder(const Listing& files) {
  Outliner outliner;
  for (const auto& [name, size] : files) outliner.Add(name, size);
  return std::move(outliner).Finish();
}

Manifest SurveyDumplingFolder(Surveyor& surveyor, const Listing& files) {
  Manifest manifest = OutlineDumplingFolder(files);
  for (DumpedDatabase& database : manifest.databases) ReadSchema(surveyor, database.schema);
  for (DumpedObject& object : manifest.objects) {
    RE2::PartialMatch(ReadSchema(surveyor, object.schema), R"(\nSELECT SETVAL\(.*,(-?\d+)\);)",
                      &object.last_value);
  }
  for (DumpedTable& table : manifest.tables) {
    table.open_rows =
        OpenerFor(manifest.format, ColumnsIn(Tokenize(CreateStatementIn(
                                       ReadSchema(surveyor, table.schema), table.schema.name))));
    try {
      for (DataFile& file : table.files) surveyor.Count(file, table.open_rows);
    } catch (const Error& error) {
      if (error.reason() != Reason::kDumpDamaged) throw;
      throw Error(error.reason(),
                  "{}; the file is damaged, or was not written with Dumpling's default quotes, "
                  "separators and header",
                  error.what());
    }
  }
  manifest.foreign.emplace();
  return manifest;
}

}  // namespace headroom
