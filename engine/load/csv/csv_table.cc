#include "engine/load/csv/csv_table.h"

#include "engine/load/checks/option_checks.h"
#include "engine/load/plan/table_decision.h"
#include "engine/source/csv/decoder.h"
#include "engine/source/csv/header.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/shown_columns.h"

namespace headroom {
namespace {

TableName TableOf(const CsvOptions& options) {
  const std::vector<std::string> names = SplitQualifiedName(options.table);
  if (names.size() == 2) return {names[0], names[1]};
  throw Error(Reason::kInvalidSpec,
              "a CSV file needs csv.table (--table) as database.table, with backticks around a "
              "name that has a dot{}",
              options.table.empty() ? "" : ", not " + csv::Shown(options.table));
}

std::vector<csv::TargetColumn> ReadTargetColumns(ServerLink& link, const TableName& name) {
  const bool random_key = link.dialect().HasRandomKey(link.control(), name);
  std::vector<csv::TargetColumn> columns;
  for (const ShownColumn& shown : ShowColumns(link.control(), name)) {
    csv::TargetColumn& column =
        columns.emplace_back(csv::ColumnOfType(shown.name, shown.type, shown.collation));
    column.nullable = shown.nullable;
    column.has_default = shown.has_default || (random_key && shown.in_primary_key);
    column.auto_increment = shown.auto_increment;
    column.generated = shown.generated;
  }
  return columns;
}

// The pinned options are part of the import's identity, so that no table gets half a file read one
// way and half another.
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
  if (ForLoadedTable(import.if_exists) == IfExists::kReplace ||
      import.content == Content::kSchema) {
    throw Error(
        Reason::kInvalidSpec,
        "a CSV file has no definition to create a table from; leave out content Schema, and "
        "set ifExists (--if-exists) to Truncate or Append in place of Replace or Swap");
  }
  if (!import.rename.empty()) {
    throw Error(Reason::kInvalidSpec,
                "a CSV file has no names to rename; csv.table (--table) says where its rows go");
  }
  if (import.csv.max_rejects > 0 && import.verify == Verification::kRows) {
    throw Error(Reason::kInvalidSpec,
                "verify Rows would miss the rows that csv.maxRejects (--max-rejects) sets aside; "
                "use verify Counts");
  }
  RequireApplicable(import, kCsvFileInput);
}

SurveyedCsv SurveyCsv(Attempt& attempt, ServerLink& link, const Input& input) try {
  const CsvOptions& options = attempt.request().import.csv;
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
  const std::optional<Table> table = FindTable(link.control(), link.dialect(), wanted);
  if (!table) {
    throw Error(Reason::kTableMissing,
                "the server has no table {} that the account can see; create it first, since its "
                "columns say how to read the file",
                wanted.Display());
  }
  const std::optional<std::time_t> written_at = input.folder->WrittenAt(input.file);
  Surveyor surveyor(*input.folder, attempt.job_memory() - kJobBaseCost, attempt.stop(),
                    attempt.request().identities);
  csv::SurveyedFile file = csv::SurveyFile(surveyor, {input.file, *input.size}, options,
                                           ReadTargetColumns(link, table->name));
  if (!attempt.request().import.dry_run) file.bad_rows.RequireFew();
  for (const std::string& note : file.notes) attempt.tracker().Note(note);

  Manifest manifest{.format = Format::kCsv, .content = Content::kData};
  manifest.foreign = {.time_zone = file.time_zone,
                      .decompressor_memory = surveyor.decompressor_memory(),
                      .values_fit = true};
  manifest.databases.push_back({table->name.database});
  manifest.tables.push_back({.name = table->name,
                             .schema = {.checksum = ChecksumOf(options)},
                             .files = {file.data},
                             .open_rows = file.open_rows});
  return {std::move(manifest), std::move(file), written_at};
} catch (Error& error) {
  error.Locate({attempt.request().import.csv.table, input.file});
  throw;
}

}  // namespace headroom
