#include "engine/csv/survey.h"

#include <re2/re2.h>

#include "engine/csv/decoder.h"
#include "engine/csv/file_survey.h"
#include "engine/csv/header.h"
#include "engine/sql/catalog.h"

namespace headroom {
namespace {

TableName TableOf(const CsvOptions& options) {
  static const RE2 kName(R"(((?:`[^`]+`)+|[^.`]+)\.((?:`[^`]+`)+|[^.`]+))", RE2::Latin1);
  TableName name;
  if (!RE2::FullMatch(options.table, kName, &name.database, &name.table)) {
    throw Error(Reason::kInvalidSpec,
                "a CSV file needs csv.table (--table) as database.table, with backticks around a "
                "name that has a dot{}",
                options.table.empty() ? "" : ", not " + csv::Shown(options.table));
  }
  for (std::string* part : {&name.database, &name.table}) {
    if (std::string_view quoted = *part; quoted.starts_with('`')) *part = TakeQuotedName(quoted);
  }
  return name;
}

// The result's columns are the name, type, collation, nullability, key, default and extras.
std::vector<csv::TargetColumn> ReadTargetColumns(Connection& connection, const TableName& name) {
  // Only the definition shows that TiDB fills a primary key with random ids.
  const bool random_key =
      Contains(connection.FirstRow("SHOW CREATE TABLE " + name.Quoted()).at(1), " AUTO_RANDOM(");
  std::vector<csv::TargetColumn> columns;
  connection.Query("SHOW FULL COLUMNS FROM " + name.Quoted(), [&](const Row& row) {
    csv::TargetColumn& column = columns.emplace_back(csv::ColumnOfType(row[0], row[1], row[2]));
    column.nullable = row[3] == "YES";
    column.has_default = !row.IsNull(5) || (random_key && row[4] == "PRI");
    column.auto_increment = Contains(row[6], "auto_increment");
    column.generated =
        Contains(row[6], "VIRTUAL GENERATED") || Contains(row[6], "STORED GENERATED");
  });
  return columns;
}

// Part of the import's identity, so that no table gets half a file read one way and half another.
std::string ChecksumOf(const CsvOptions& options) {
  const auto name = [](const auto& choice) { return choice ? NameOf(*choice) : ""; };
  return Checksum::Of(
      fmt::format("{} {} {} {} {} {} {} {} {} {} {}", int{csv::SeparatorOf(options)},
                  ToLower(options.encoding), options.backslash_escapes, options.no_quotes,
                  options.trim_spaces, options.header_line.value_or(0), QuoteNames(options.columns),
                  name(options.date_order), name(options.decimal_mark), name(options.empty_cells),
                  options.null_text ? QuoteString(*options.null_text) : ""));
}

}  // namespace

void CheckCsvOptions(const ImportOptions& import) {
  if (import.csv == CsvOptions{}) return;
  TableOf(import.csv);
  csv::SeparatorOf(import.csv);
  if (!import.csv.encoding.empty()) csv::Decoder::CheckEncoding(import.csv.encoding);
  if (import.if_exists == IfExists::kReplace || import.content == Content::kSchema) {
    throw Error(
        Reason::kInvalidSpec,
        "a CSV file has no definition to create a table from; leave out content Schema, and "
        "set ifExists (--if-exists) to Truncate or Append in place of Replace");
  }
  if (!import.rename.empty()) {
    throw Error(Reason::kInvalidSpec,
                "a CSV file has no names to rename; csv.table (--table) says where its rows go");
  }
}

Manifest SurveyCsv(JobContext& context, const Input& input) {
  const CsvOptions& options = context.request().import.csv;
  if (input.file.empty()) {
    throw Error(Reason::kDumpNotFound,
                "{} is not a file; csv.table (--table) takes one CSV or TSV file",
                input.location());
  }
  if (!input.size) {
    throw Error(Reason::kInvalidSpec,
                "a CSV file is checked in full before it is loaded, and a pipe can be read only "
                "once; save it to a file, which may be compressed with gzip or zstd");
  }
  const TableName wanted = TableOf(options);
  const std::optional<Table> table = FindTable(context.control(), context.dialect(), wanted);
  if (!table) {
    throw Error(Reason::kTableMissing,
                "the server has no table {} that the account can see; create it first, since its "
                "columns say how to read the file",
                wanted.Display());
  }
  Surveyor surveyor(*input.folder, context.job_memory() - kJobBaseCost, context.stop());
  const csv::SurveyedFile file = csv::SurveyFile(surveyor, {input.file, *input.size}, options,
                                                 ReadTargetColumns(context.control(), table->name));
  for (const std::string& note : file.notes) context.tracker().Note(note);

  Manifest manifest{.format = Format::kCsv, .content = Content::kData};
  manifest.foreign = {"The CSV file", file.time_zone, surveyor.decompressor_memory()};
  manifest.databases.push_back({table->name.database});
  manifest.tables.push_back({.name = table->name,
                             .schema = {.checksum = ChecksumOf(options)},
                             .files = {file.data},
                             .open_rows = file.open_rows});
  return manifest;
}

}  // namespace headroom
