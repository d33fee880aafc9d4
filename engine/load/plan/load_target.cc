#include "engine/load/plan/load_target.h"

#include <algorithm>

#include "engine/base/error.h"

namespace headroom {
namespace {

constexpr std::string_view kNumberStart = "CAST(CONV(HEX(";
constexpr std::string_view kNumberEnd = "), 16, 10) AS UNSIGNED)";

bool IsConverted(const LoadColumn& column) {
  return column.as_number || column.empty_as_null || !column.read_as.empty();
}

std::string Converted(const LoadColumn& column, const std::string& value) {
  if (column.as_number) return fmt::format("{}{}{}", kNumberStart, value, kNumberEnd);
  if (column.empty_as_null) return fmt::format("NULLIF({}, '')", value);
  if (column.read_as.empty()) return value;
  const std::string text = fmt::format("CONVERT({} USING {})", value, column.read_as);
  return column.decimals.empty() ? text : fmt::format("JSON_SET({}{})", text, column.decimals);
}

}  // namespace

LoadTarget LoadTarget::For(const Table& table, const std::vector<std::string>& file_columns,
                           const std::map<std::string, std::string>& charsets,
                           const std::vector<std::string>& dropped) {
  LoadTarget target{
      .table = table.name,
      .has_auto_increment = std::ranges::any_of(table.columns, &Column::auto_increment),
      .generated_columns = table.generated_columns};
  for (const std::string& name : file_columns) {
    if (std::ranges::count(dropped, name) > 0) {
      target.columns.push_back({.name = name, .dropped = true});
      continue;
    }
    const Column* column = table.FindColumn(name);
    if (column == nullptr) {
      throw Error(
          Reason::kRowRejected,
          "the dump has values for the column {}, which {} lacks or generates; alter the table, or "
          "replace it (ifExists: Replace)",
          name, table.name.Display());
    }
    const auto found = charsets.find(name);
    const std::string source = found == charsets.end() ? "utf8mb4" : found->second;
    const bool same_charset =
        column->charset == source || (column->charset.starts_with("utf8") && source == "utf8mb4");
    const bool needs_text = column->kind == ValueKind::kJson ||
                            column->kind == ValueKind::kSpelled ||
                            (column->kind == ValueKind::kText && !same_charset);
    target.columns.push_back({.name = name,
                              .is_string = column->kind == ValueKind::kText ||
                                           column->kind == ValueKind::kBinary ||
                                           column->kind == ValueKind::kJson,
                              .is_json = column->kind == ValueKind::kJson,
                              .auto_increment = column->auto_increment,
                              .warns_on_empty = column->warns_on_empty,
                              .empty_as_null = column->warns_on_empty && !column->enumeration,
                              .hides_error_value = column->HidesErrorValue(),
                              .read_as = needs_text ? source : ""});
    for (const auto& [limited, limit] : table.float_limits) {
      if (limited == column->name) target.columns.back().least_float = fmt::to_string(-limit);
    }
  }
  return target;
}

void LoadTarget::TranscodeLatin1(const std::map<std::string, std::string>& charsets) {
  for (LoadColumn& column : columns) {
    const auto found = charsets.find(column.name);
    column.from_latin1 = found != charsets.end() && found->second == "latin1";
    if (column.from_latin1) column.read_as.clear();
  }
}

void LoadTarget::ReadLatin1AsSent(const std::map<std::string, std::string>& charsets) {
  for (LoadColumn& column : columns) {
    const auto found = charsets.find(column.name);
    column.unless_utf8 = !column.dropped && found != charsets.end() && found->second == "latin1";
    if (column.unless_utf8) column.read_as = "utf8mb4";
  }
}

void LoadTarget::SendBitsAsNumbers(const Table& described) {
  for (LoadColumn& column : columns)
    column.as_number = !column.dropped && described.FindColumn(column.name)->bits;
}

std::string LoadTarget::LoadDataStatement() const {
  // With a SET clause, MariaDB turns an id of 0 into the next value unless the clause assigns it.
  const bool converts = std::ranges::any_of(columns, IsConverted);
  std::vector<std::string> fields;
  std::vector<std::string> assignments;
  if (!line_column.empty()) fields.push_back(QuoteName(line_column));
  for (const LoadColumn& column : columns) {
    if (!IsConverted(column) && !(converts && column.auto_increment)) {
      fields.push_back(column.dropped ? "@dropped" : QuoteName(column.name));
      continue;
    }
    // Named by position, so that a session keeps few values from one table to the next.
    fields.push_back(fmt::format("@v{}", assignments.size()));
    assignments.push_back(QuoteName(column.name) + " = " + Converted(column, fields.back()));
  }
  return fmt::format(
      "LOAD DATA LOCAL INFILE 'headroom' {}INTO TABLE {} CHARACTER SET binary ({}){}{}",
      insert == "REPLACE" ? "REPLACE " : "", table.Quoted(), fmt::join(fields, ","),
      assignments.empty() ? "" : " SET ", fmt::join(assignments, ", "));
}

std::vector<std::string> LoadTarget::SentColumns() const {
  std::vector<std::string> names;
  if (!line_column.empty()) names.push_back(line_column);
  for (const LoadColumn& column : columns) {
    if (!column.dropped) names.push_back(column.name);
  }
  return names;
}

std::string LoadTarget::InsertPrefix() const {
  // Without IGNORE, that NULL is an error in a statement of one row. Warnings are read either way.
  const bool ignores =
      insert == "INSERT" && std::ranges::any_of(columns, &LoadColumn::empty_as_null);
  return fmt::format("{} INTO {} ({}) VALUES ",
                     HandlesDuplicates() ? duplicates.insert : insert + (ignores ? " IGNORE" : ""),
                     table.Quoted(), QuoteNames(SentColumns()));
}

std::string LoadTarget::PreparedInsert() const {
  std::vector<std::string> values;
  for (const LoadColumn& column : columns) {
    if (!column.dropped) values.push_back(Converted(column, "?"));
  }
  return fmt::format("{}({}){}", InsertPrefix(), fmt::join(values, ","), duplicates.suffix);
}

std::pair<std::string, std::string> LoadTarget::Quotes(const LoadColumn& column) {
  if (column.as_number)
    return {fmt::format("{}_binary'", kNumberStart), fmt::format("'{}", kNumberEnd)};
  if (column.empty_as_null) return {"NULLIF(_binary'", "', '')"};
  if (!column.read_as.empty()) return {"_" + column.read_as + "'", "'"};
  return {column.is_string ? "_binary'" : "'", "'"};
}

}  // namespace headroom
