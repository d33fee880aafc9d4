#include "engine/source/foreign/mydumper_layout.h"

#include <re2/re2.h>

#include <algorithm>

#include "engine/base/ini.h"
#include "engine/dumpfile/layout.h"
#include "engine/source/foreign/definition_charset.h"
#include "engine/source/foreign/foreign_schema.h"
#include "engine/source/foreign/load_data_statement.h"
#include "engine/source/sqlfile/reader.h"
#include "engine/source/sqlfile/settings.h"
#include "engine/sql/syntax/definitions.h"

namespace headroom {
namespace {

// What the statements at the top of a data file say of its rows.
struct Preamble {
  std::string names;
  std::string time_zone;
  std::optional<DelimitedLayout> layout;  // If the rows are in a .dat file.

  bool operator==(const Preamble&) const = default;
};

Preamble ReadPreamble(Surveyor& surveyor, const std::string& file) {
  constexpr size_t kMostTokens = 64 * kKiB;
  Scanner scanner(surveyor.Open(file), file, surveyor.scratch());
  ScriptReader reader(scanner, {.delimiter = ";\n", .keeps_returns = true});
  Settings settings("");
  settings.Apply(Tokenize("SET NAMES binary"));
  Preamble preamble;
  while (!preamble.layout && reader.NextStatement() && !reader.SeesInsert()) {
    const Tokens tokens = Tokenize(reader.ReadStatement(), "ANSI_QUOTES", kMostTokens);
    if (tokens[0].Is("SET")) {
      settings.Apply(tokens);
    } else {
      preamble.layout = ParseLoadData(tokens, file);
    }
  }
  if (Contains(settings.sql_mode(), "NO_BACKSLASH_ESCAPES")) {
    throw Error(Reason::kUnsupportedDump,
                "{} was written under NO_BACKSLASH_ESCAPES; dump again without that sql_mode",
                file);
  }
  preamble.names = settings.charset();
  if (settings.values().contains(kTimeZone)) preamble.time_zone = settings.values().at(kTimeZone);
  return preamble;
}

// Returns the definition if it took converting.
std::string InUtf8(SchemaFile& schema) {
  const std::string text = Join(schema.create_table);
  const std::string charset = CharsetOfDefinition(text);
  if (charset.empty()) return "";
  std::string converted = ToUtf8(text, charset).value_or(text);
  schema.table = ToUtf8(schema.table, charset).value_or(schema.table);
  schema.create_table = Tokenize(converted);
  return converted;
}

// A file's name starts with a stem, `database` or `database.table`. mydumper numbers the names that
// do not suit a file, so the real ones are those in the statements.
class MydumperFolder {
 public:
  MydumperFolder(Surveyor& surveyor, const Listing& files, Bytes memory)
      : surveyor_(surveyor),
        schemas_(surveyor, manifest_, ForeignSchemas::Style::kLineEnds, memory),
        memory_(memory) {
    for (const auto& [name, size] : files) {
      const std::string plain(PlainName(name));
      if (name.starts_with('.') || files_.try_emplace(plain, StoredFile{name, size}).second)
        continue;
      throw Error(Reason::kUnsupportedDump, "the folder has {} twice, once as {}; remove one",
                  plain, name);
    }
  }

  Manifest Survey() && {
    for (auto& [stem, file] : Take("-schema-create.sql")) {
      const auto database = schemas_.Read(file, "").database;
      if (!database) throw Error(Reason::kDumpDamaged, "{} holds no CREATE DATABASE", file.name);
      databases_[stem] = manifest_.databases.emplace_back(*database).name;
    }
    for (const std::string_view suffix : {"-schema-view.sql", "-schema-sequence.sql"}) {
      for (auto& [stem, file] : Take(suffix)) {
        schemas_.Read(file, DatabaseOf(stem, file));
        files_.erase(stem + "-schema.sql");  // It is only a placeholder.
      }
    }
    for (const std::string_view suffix : {"-schema-triggers.sql", "-schema-post.sql"}) {
      for (auto& [stem, file] : Take(suffix)) schemas_.Read(file, DatabaseOf(stem, file));
    }
    schemas_.Finish();
    ReadCounts();
    manifest_.foreign = {.raw_text = true};
    // The tables are taken in reverse order, so that the table `t.00001` claims its files before
    // `t` can.
    auto tables = Take("-schema.sql");
    std::for_each(tables.rbegin(), tables.rend(),
                  [&](auto& table) { AddTable(table.first, table.second); });
    std::ranges::reverse(manifest_.tables);
    for (const auto& [plain, file] : files_) {
      if (!plain.ends_with(".sql") && !plain.ends_with(".dat")) continue;
      throw Error(Reason::kUnsupportedDump,
                  "{} belongs to no table that has a schema file; dump with the schema, or move "
                  "the file away",
                  file.name);
    }
    return std::move(manifest_);
  }

 private:
  // Returns the files with that suffix, keyed by stem.
  std::map<std::string, StoredFile> Take(std::string_view suffix) {
    std::map<std::string, StoredFile> taken;
    std::erase_if(files_, [&](const auto& entry) {
      if (!entry.first.ends_with(suffix)) return false;
      taken[entry.first.substr(0, entry.first.size() - suffix.size())] = entry.second;
      return true;
    });
    return taken;
  }

  const std::string& DatabaseOf(std::string stem, const StoredFile& file) const {
    for (; !databases_.contains(stem); stem.erase(stem.rfind('.'))) {
      if (Contains(stem, ".")) continue;
      throw Error(Reason::kDumpDamaged,
                  "the dump has {} but no -schema-create.sql for its database", file.name);
    }
    return databases_.at(stem);
  }

  // From version 0.14 the row counts are in `metadata`, and from 0.11 in a file for each table.
  void ReadCounts() {
    static const RE2 kSection(R"re([`"](.*)[`"]\.[`"](.*)[`"])re", RE2::Latin1);
    const std::string metadata = surveyor_.ReadText(files_.at(kMetadataFile), memory_ / 4);
    ForEachIniEntry(metadata, [&](const IniEntry& entry) {
      TableName name;
      if (entry.key == "rows" &&
          RE2::FullMatch(std::string(entry.section), kSection, &name.database, &name.table))
        counts_[name.Display()] = ParseInteger(entry.value.value_or("")).value_or(0);
    });
    for (auto& [stem, file] : Take("-metadata"))
      counts_[stem] = ParseInteger(Trim(surveyor_.ReadText(file, kKiB))).value_or(0);
  }

  void AddTable(const std::string& stem, StoredFile& file) {
    static const RE2 kData(R"((\.\d+){0,2}\.sql)");
    const std::string& database = DatabaseOf(stem, file);
    SchemaFile schema = schemas_.ReadTable(file, database);
    std::string create = InUtf8(schema);
    DumpedTable& table =
        manifest_.tables.emplace_back(DumpedTable{{database, schema.table}, true, file});
    table.create = std::move(create);
    std::vector<std::string> names;
    for (auto at = files_.lower_bound(stem + ".");
         at != files_.end() && at->first.starts_with(stem + "."); ++at) {
      if (RE2::FullMatch(at->first.substr(stem.size()), kData)) names.push_back(at->first);
    }

    std::optional<Preamble> first;
    for (const std::string& name : names) {
      const StoredFile statements = TakeOne(name);
      const Preamble preamble = ReadPreamble(surveyor_, statements.name);
      if (!first) Adopt(first.emplace(preamble), schema, table);
      if (preamble != first || preamble.time_zone != manifest_.foreign->time_zone) {
        throw Error(Reason::kUnsupportedDump,
                    "{} has other settings than the files before it; keep one dump to a folder",
                    statements.name);
      }
      DataFile& data = table.files.emplace_back(DataFile{
          preamble.layout ? TakeOne(name.substr(0, name.size() - 3) + "dat") : statements});
      surveyor_.Count(data, table.open_rows);
    }
    RequireRows(table, counts_[counts_.contains(stem) ? stem : table.name.Display()],
                "mydumper's metadata");
  }

  void Adopt(const Preamble& preamble, const SchemaFile& schema, DumpedTable& table) {
    if (!std::exchange(has_rows_, true)) manifest_.foreign->time_zone = preamble.time_zone;
    table.charsets = CharsetsIn(schema.create_table, preamble.names);
    table.open_rows = [layout = preamble.layout,
                       columns = preamble.layout ? std::vector<std::string>()
                                                 : VisibleColumnsIn(schema.create_table)](
                          Source& input, const std::string& name, Buffer& scratch) {
      return layout ? OpenDelimitedRows(input, name, scratch, *layout)
                    : OpenSqlRows(input, name, scratch, columns);
    };
  }

  StoredFile TakeOne(const std::string& plain) {
    auto node = files_.extract(plain);
    if (node) return std::move(node.mapped());
    throw Error(Reason::kDumpDamaged,
                "{} is missing from the dump; restore it from another copy, or dump again", plain);
  }

  Surveyor& surveyor_;
  Manifest manifest_;
  ForeignSchemas schemas_;
  Bytes memory_;
  // The files not yet accounted for, keyed by their plain names.
  std::map<std::string, StoredFile> files_;
  std::map<std::string, std::string> databases_;  // They are keyed by stem.
  std::map<std::string, int64_t> counts_;
  bool has_rows_ = false;
};

}  // namespace

Manifest SurveyMydumperFolder(Surveyor& surveyor, const Listing& files, Bytes memory) {
  return MydumperFolder(surveyor, files, memory).Survey();
}

}  // namespace headroom
