#include "engine/load/script/row_texts.h"

#include <algorithm>
#include <utility>

#include "engine/base/row_values.h"
#include "engine/load/plan/row_costs.h"
#include "engine/sizing/json_cost.h"

namespace headroom {

void RowTexts::Add(std::string_view row, const std::vector<size_t>& commas, int64_t line,
                   bool starts_statement) {
  const size_t start = text_.size();
  rows_.push_back({line, marks_.size(), commas.size() + 1, starts_statement});
  marks_.push_back(static_cast<uint32_t>(start));
  for (const size_t comma : commas) marks_.push_back(static_cast<uint32_t>(start + comma));
  text_ += row;
  marks_.push_back(static_cast<uint32_t>(text_.size() - 1));
}

bool RowTexts::HasRoomFor(std::string_view row, size_t values) const {
  return text_.size() + row.size() + (marks_.size() + values + 1) * sizeof(uint32_t) +
             (rows_.size() + 1) * sizeof(Place) <=
         most_bytes_;
}

std::string_view RowTexts::Text(const Place& row) const {
  const size_t start = marks_[row.first_mark];
  return std::string_view{text_}.substr(start, marks_[row.first_mark + row.values] + 1 - start);
}

std::string_view RowTexts::Value(const Place& row, size_t index) const {
  const size_t start = marks_[row.first_mark + index] + 1;
  return std::string_view{text_}.substr(start, marks_[row.first_mark + index + 1] - start);
}

// A row that is skipped loses its id only if its statement ends.
RowTexts::Id RowTexts::IdOf(const Place& row, const InsertMapping& mapping) const {
  if (mapping.id_at == SIZE_MAX) return Id::kGiven;
  const std::string_view value =
      mapping.id_at < row.values ? Trim(Value(row, mapping.id_at)) : std::string_view("NULL");
  const size_t first = value.find_first_not_of("'\"-0");
  if (first != std::string_view::npos && value[first] >= '1' && value[first] <= '9')
    return Id::kGiven;
  return EqualsIgnoringCase(value, "NULL") && mapping.insert != "INSERT IGNORE" ? Id::kLeft
                                                                                : Id::kUnknown;
}

bool RowTexts::LeavesIdsToServer(const InsertMapping& mapping) const {
  return std::ranges::any_of(rows_,
                             [&](const Place& row) { return IdOf(row, mapping) != Id::kGiven; });
}

Bytes RowTexts::ParsingCost() const {
  Bytes most = 0;
  for (const Place& row : rows_) {
    if (Text(row).size() < kLeastCostlyJson) continue;
    JsonCost json;
    json.AddLiterals(Text(row));
    most = std::max(most, json.Total());
  }
  return most;
}

// The server reserves ids for every row of a statement that leaves it any, and what it does not use
// is lost at the statement's end. So the file's statements are joined only where they use all or
// none, and divided only where needed.
RowTexts::Result RowTexts::Send(Connection& connection, const InsertMapping& mapping,
                                int64_t fast_values) const {
  const int64_t most_values = static_cast<Bytes>(most_bytes_) / kStatementBytesPerValue;
  Result result;
  // A row may call a function of its database.
  if (std::ranges::count(text_, '(') > std::ssize(rows_))
    connection.Execute("USE " + QuoteName(mapping.table.name.database));
  auto first = rows_.begin();
  Id ids = Id::kGiven;  // It holds for all the rows from `first` on.
  const auto send_up_to = [&](auto end) {
    const int64_t values = ids == Id::kGiven ? std::min(fast_values, most_values) : most_values;
    const int64_t rows = std::max<int64_t>(2, values / static_cast<int64_t>(first->values + 1));
    while (first != end) {
      // No row is left alone, since even a lax server refuses a lone row's NULL for NOT NULL.
      const auto last = end - first > rows + 1 ? first + rows : end;
      SendStatement(connection, mapping, {std::exchange(first, last), last}, result);
    }
  };
  for (auto next = first; next != rows_.end();) {
    const auto end = std::find_if(next + 1, rows_.end(), std::mem_fn(&Place::starts_statement));
    Id own = IdOf(*next, mapping);
    if (std::any_of(next + 1, end, [&](const Place& row) { return IdOf(row, mapping) != own; }))
      own = Id::kUnknown;
    if (own != ids || own == Id::kUnknown) send_up_to(next);
    ids = own;
    next = end;
  }
  send_up_to(rows_.end());
  return result;
}

void RowTexts::Append(const Place& row, const InsertMapping& mapping,
                      std::string& statement) const {
  if (mapping.is_dropped.empty()) {
    statement += Text(row);
    return;
  }
  if (row.values != mapping.columns.size()) {
    throw AtLine(Error(Reason::kRowRejected, "the row has {} for the {} of {}",
                       Count(static_cast<int64_t>(row.values), "value"),
                       Count(std::ssize(mapping.columns), "column"), mapping.table.name.Display()),
                 *file_, row.line);
  }
  statement += '(';
  for (size_t i = 0, sent = 0; i < row.values; ++i) {
    if (!mapping.is_dropped[i]) statement.append(sent++ == 0 ? "" : ",").append(Value(row, i));
  }
  statement += ')';
}

void RowTexts::SendStatement(Connection& connection, const InsertMapping& mapping,
                             std::span<const Place> rows, Result& result) const {
  const DuplicateHandling& handling = mapping.duplicates;
  std::string statement;
  const size_t text =
      marks_[rows.back().first_mark] - marks_[rows.front().first_mark] + Text(rows.back()).size();
  statement.reserve(mapping.head.size() + text + rows.size() + handling.suffix.size());
  statement += mapping.head;
  int64_t empty_enums = 0;
  for (const Place& row : rows) {
    if (&row != rows.data()) statement += ',';
    Append(row, mapping, statement);
    for (size_t i = 0; i < std::min(row.values, mapping.warns_on_empty.size()); ++i)
      empty_enums += mapping.warns_on_empty[i] && Trim(Value(row, i)) == "''" ? 1 : 0;
  }
  statement += handling.suffix;
  const RowsToSend sent{
      .file = *file_,
      .table = mapping.table.name,
      .count = std::ssize(rows),
      .line_of = [&](int64_t row) { return rows[row].line; },
      .may_collide = mapping.insert != "INSERT" || handling.choice != IfDuplicate::kFail,
      .has_plain_blobs = true,
      .updates = !handling.suffix.empty(),
      .leniency = leniency_,
      .generated = mapping.dropped};
  result.adjusted_values += SendChecked(connection, sent, [&] {
    try {
      const int64_t affected = connection.Execute(statement);
      result.duplicates += handling.Count(sent.count, affected, connection.DuplicateCount());
      return Sent{affected, empty_enums};
    } catch (const SqlError& error) {
      if (error.reason() != Reason::kSqlFailed || error.is_about_values()) throw;
      throw Error(Reason::kRowRejected, "{}, lines {} to {}: {} did not take the rows: {}", *file_,
                  rows.front().line, rows.back().line, sent.table.Display(),
                  error.WithTextAsRowValue().what());
    }
  });
}

}  // namespace headroom
