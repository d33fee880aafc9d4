#include "engine/source/foreign/foreign_schema.h"

#include <re2/re2.h>

#include <algorithm>

#include "engine/sizing/quantity.h"
#include "engine/source/sqlfile/script.h"
#include "engine/sql/syntax/definitions.h"
#include "engine/sql/syntax/latin1.h"

namespace headroom {
namespace {

DumpedObject ObjectIn(const Script& script, ForeignSchemas::Style style) {
  const Settings& settings = script.settings();
  DumpedObject dumped{script.statement().objects[0].AsObject()};
  dumped.create = Join(script.statement().tokens);
  if (style == ForeignSchemas::Style::kLineEnds) RE2::GlobalReplace(&dumped.create, "; \n", ";\n");
  if (settings.charset() == "latin1") {
    dumped.create = Latin1ToUtf8(dumped.create);
    dumped.settings[kObjectCharset] = "latin1";
  }
  for (const auto& [name, value] : settings.values()) {
    if ((name == kSqlMode && IsStoredProgram(dumped.object.kind)) ||
        (name == kTimeZone && dumped.object.kind == ObjectKind::kEvent) ||
        (name == kCollation && Contains(value, "_"))) {
      dumped.settings[name] = value;
    }
  }
  return dumped;
}

}  // namespace

SchemaFile ForeignSchemas::Read(StoredFile& file, const std::string& database) {
  PackedReader& reader = surveyor_.Open(file.name);
  Script script(reader, file.name, surveyor_.scratch(),
                {{.delimiter = style_ == Style::kLineEnds ? ";\n" : ";", .keeps_returns = true},
                 kServersSqlMode,
                 database,
                 memory_ / 4});
  SchemaFile schema;
  std::vector<DumpedObject> objects;
  while (script.Next()) {
    const Statement& statement = script.statement();
    if (statement.verb == Verb::kCreateDatabase) {
      schema.database = {statement.database,
                         {},
                         "CREATE DATABASE " + QuoteName(statement.database) +
                             statement.TextFrom(statement.name_at)};
    } else if (statement.verb == Verb::kSetSequence && !objects.empty()) {
      objects.back().last_value = LastValueIn(statement.tokens);
    } else if (statement.verb == Verb::kInsert || statement.verb == Verb::kAlter) {
      throw script.WithFileAndLine(
          Error(Reason::kUnsupportedDump, "a schema file may only create things"));
    } else if (statement.verb == Verb::kCreate && !statement.objects[0].kind) {
      schema.table = statement.objects[0].name.table;
      schema.create_table = statement.tokens;
    } else if (statement.verb == Verb::kCreate) {
      held_ += kKiB + std::ssize(objects.emplace_back(ObjectIn(script, style_)).create);
      if (held_ <= memory_ / 4) continue;
      throw Error(Reason::kMemoryLimitTooSmall,
                  "the dump's views and stored programs take more than the {} that the job can "
                  "spare; raise its memory limit",
                  FormatSize(memory_ / 4));
    }
  }
  file.checksum = reader.checksum();
  if (schema.database) schema.database->schema = file;
  for (DumpedObject& dumped : objects) {
    dumped.schema = file;
    manifest_.objects.push_back(std::move(dumped));
  }
  return schema;
}

SchemaFile ForeignSchemas::ReadTable(StoredFile& file, const std::string& database) {
  SchemaFile schema = Read(file, database);
  if (!schema.table.empty()) return schema;
  throw Error(Reason::kDumpDamaged, "{} does not hold a CREATE TABLE", file.name);
}

void ForeignSchemas::Finish() {
  std::ranges::stable_sort(manifest_.objects, {},
                           [](const DumpedObject& dumped) { return dumped.object.kind; });
}

void RequireRows(const DumpedTable& table, int64_t counted, std::string_view where) {
  if (table.Rows() >= counted) return;
  throw Error(Reason::kDumpDamaged,
              "the files of {} hold {} where {} says {}, so one is missing or cut short; restore "
              "it from another copy, or dump again",
              table.name.Display(), Count(table.Rows(), "row"), where, counted);
}

}  // namespace headroom
