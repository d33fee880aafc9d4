#include "engine/load/script/row_loader.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "engine/base/clock.h"
#include "engine/base/row_values.h"
#include "engine/load/loader/checked_send.h"
#include "engine/load/script/wide_values.h"
#include "engine/sizing/json_cost.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/shown_columns.h"

namespace headroom {
namespace {

bool Names(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(names, std::bind_front(EqualsIgnoringCase, name));
}

// Anything but a number other than 0 may.
bool MayGenerateId(std::string_view value) {
  const size_t first = value.find_first_not_of(" \t\n'-");
  return first == std::string_view::npos || value[first] < '1' || value[first] > '9';
}

}  // namespace

RowLoader::RowLoader(Attempt& attempt, ServerLink& link, Script& script, ScriptSession& session,
                     Connection& catalog, OnRows on_rows)
    : attempt_(attempt),
      link_(link),
      script_(script),
      session_(session),
      catalog_(catalog),
      on_rows_(std::move(on_rows)),
      statement_bytes_(std::min(session.loader().statement_bytes(), link.max_allowed_packet() / 4)),
      row_bytes_(std::min(link.plan().buffer_bytes, link.max_allowed_packet() / 4)),
      scratch_(attempt.budget(), 64 * kKiB, "a parsing buffer") {}

TableSize RowLoader::Load(ScriptEntry& entry, const SourceShape& shape) {
  const Statement& statement = script_.statement();
  if (mapping_ && (mapping_->entry != &entry || mapping_->insert != statement.insert ||
                   mapping_->listed != statement.columns)) {
    Flush();
    ClearCache();
  }
  TableSize all;
  for (; script_.NextRow(); ++all.rows) {
    ThrowIfStopped(attempt_.stop());
    if (!mapping_ && !session_.IsDone(script_.step())) BuildMapping(entry, shape);
    if (session_.IsBegun(script_.step())) session_.Recount(mapping_->table, script_.step());
    if (session_.IsDone(script_.step())) {
      on_rows_(script_.step(), {1, script_.SkipRow()}, true);
    } else {
      row_.clear();
      script_.ReadRow(row_, row_bytes_) ? Append(all.rows == 0) : SendWide();
    }
    all.bytes += script_.reader().row_width();
  }
  return all;
}

// MariaDB's dumps hold the values of generated columns, which MySQL and TiDB refuse.
void RowLoader::BuildMapping(ScriptEntry& entry, const SourceShape& shape) {
  const Statement& statement = script_.statement();
  InsertMapping mapping{&entry, statement.insert, statement.columns,
                        DescribeTable(catalog_, link_.dialect(), entry.load_name)};
  mapping.dropped = shape.dropped;
  const bool has_history = script_.settings().InsertsHistory();
  for (const ShownColumn& column : ShowColumns(catalog_, mapping.table.name)) {
    if (!column.invisible) mapping.columns.push_back(column.name);
    if (mapping.table.FindColumn(column.name) == nullptr && !has_history)
      mapping.dropped.push_back(column.name);
  }
  if (!shape.columns.empty()) mapping.columns = shape.columns;
  if (mapping.listed) mapping.columns = *mapping.listed;

  std::vector<std::string> sent;
  for (const std::string& name : mapping.columns) {
    const Column* column = mapping.table.FindColumn(name);
    if (column != nullptr && column->auto_increment) mapping.id_at = mapping.is_dropped.size();
    mapping.warns_on_empty.push_back(column != nullptr && column->warns_on_empty);
    mapping.is_dropped.push_back(Names(mapping.dropped, name));
    if (!mapping.is_dropped.back()) sent.push_back(name);
  }
  if (sent.size() == mapping.columns.size()) mapping.is_dropped.clear();
  if (std::ranges::count(mapping.warns_on_empty, true) == 0) mapping.warns_on_empty.clear();
  const bool lists = mapping.listed || !shape.columns.empty() || !mapping.is_dropped.empty();
  mapping.duplicates = HandleDuplicates(attempt_.request().import, catalog_, entry, sent);
  mapping.head =
      fmt::format("{} INTO {} {}VALUES ",
                  mapping.duplicates.insert.empty() ? mapping.insert : mapping.duplicates.insert,
                  mapping.table.name.Quoted(), lists ? "(" + QuoteNames(sent) + ") " : "");
  mapping_ = std::move(mapping);
}

void RowLoader::Append(bool starts_statement) {
  const std::vector<size_t>& commas = script_.reader().commas();
  const size_t values = commas.size() + 1;
  const auto value = [&](size_t index) {
    const size_t start = index == 0 ? 1 : commas[index - 1] + 1;
    return std::string_view{row_}.substr(
        start, (index < commas.size() ? commas[index] : row_.size() - 1) - start);
  };
  const bool generates_id = mapping_->id_at < values && MayGenerateId(value(mapping_->id_at));
  // The server reserves ids for every row of a statement that gives some and leaves it others.
  const bool would_mix_ids =
      starts_statement && generated_ids_ != (generates_id ? std::ssize(lines_) : 0);
  if (would_mix_ids || text_.size() + row_.size() > statement_bytes_ ||
      (values_ + values + 1) * kStatementBytesPerValue > statement_bytes_) {
    Flush();
  }
  if (lines_.empty()) {
    session_.Adopt(script_.settings().values());
    // A table that was there is not the file's to judge.
    leniency_ = mapping_->entry->ownership != Ownership::kCreated ? Leniency::kNone
                : script_.settings().IsLax()                      ? Leniency::kWarnings
                                                                  : Leniency::kNotes;
    first_step_ = script_.step();
    text_ = mapping_->head;
  } else {
    text_ += ',';
  }
  lines_.push_back(script_.line());
  values_ += values + 1;
  generated_ids_ += generates_id ? 1 : 0;

  for (size_t i = 0; i < std::min(values, mapping_->warns_on_empty.size()); ++i)
    empty_enums_ += mapping_->warns_on_empty[i] && Trim(value(i)) == "''" ? 1 : 0;
  if (mapping_->is_dropped.empty()) {
    text_ += row_;
    return;
  }
  if (values != mapping_->columns.size()) {
    throw script_.WithFileAndLine(Error(Reason::kRowRejected, "the row has {} for the {} of {}",
                                        Count(static_cast<int64_t>(values), "value"),
                                        Count(std::ssize(mapping_->columns), "column"),
                                        mapping_->table.name.Display()));
  }
  text_ += '(';
  for (size_t i = 0, sent = 0; i < values; ++i) {
    if (!mapping_->is_dropped[i]) text_.append(sent++ == 0 ? "" : ",").append(value(i));
  }
  text_ += ')';
}

void RowLoader::Flush() {
  if (lines_.empty()) return;
  const int64_t last = first_step_ + std::ssize(lines_) - 1;
  const DuplicateHandling& handling = mapping_->duplicates;
  const RowsToSend rows{script_.name(),
                        mapping_->table.name,
                        std::ssize(lines_),
                        [&](int64_t row) { return lines_[row]; },
                        mapping_->insert != "INSERT" || handling.choice != IfDuplicate::kFail,
                        true,
                        !handling.suffix.empty(),
                        leniency_};
  const Bytes bytes = std::ssize(text_) - std::ssize(mapping_->head);
  text_ += handling.suffix;
  int64_t adjusted = 0;
  session_.Load(
      *mapping_->entry, mapping_->table, first_step_, last, link_.planner().NarrowCost(), [&] {
        Connection& connection = session_.connection();
        Duplicates duplicates;
        adjusted = SendChecked(connection, rows, [&] {
          try {
            const int64_t affected = connection.Execute(text_);
            duplicates = handling.Count(rows.count, affected, connection.DuplicateCount());
            return Sent{affected, empty_enums_};
          } catch (const SqlError& error) {
            if (error.reason() != Reason::kSqlFailed || error.is_about_values() ||
                (rows.updates && error.code() == kSqlOutOfRange))
              throw;
            throw Error(Reason::kRowRejected, "{}, lines {} to {}: {} did not take the rows: {}",
                        rows.file, lines_.front(), lines_.back(), rows.table.Display(),
                        MarkRowValues(error.what()));
          }
        });
        return duplicates;
      });
  mapping_->entry->adjusted_values += adjusted;
  on_rows_(last, {rows.count, bytes}, false);
  text_.clear();
  lines_.clear();
  values_ = 0;
  empty_enums_ = 0;
  generated_ids_ = 0;
}

void RowLoader::SendWide() {
  Flush();
  const Table& table = mapping_->table;
  const Settings& settings = script_.settings();
  std::map<std::string, std::string> charsets;
  std::vector<std::string> dropped;
  for (const std::string& name : mapping_->columns) {
    const Column* column = table.FindColumn(name);
    if (Names(mapping_->dropped, name)) dropped.push_back(name);
    if (!settings.IsUtf8()) charsets[name] = settings.charset();
    if (settings.charset() == "binary" && column != nullptr && !column->charset.empty())
      charsets[name] = column->charset;
  }
  LoadTarget target = LoadTarget::For(table, mapping_->columns, charsets, dropped);
  target.insert = mapping_->insert;
  target.duplicates = mapping_->duplicates;
  if (link_.traits().misreads_bit_strings) target.SendBitsAsNumbers(table);

  // The loader's own statements are in UTF-8, with backslashes.
  SessionVariables ours = settings.values();
  RE2::Replace(&ours[kSqlMode], ",NO_BACKSLASH_ESCAPES|NO_BACKSLASH_ESCAPES,?", "");
  ours[kClientCharset] = ours[kCollation] = "utf8mb4";
  session_.Adopt(ours);

  // The width of a pipe's row is unknown until the row has been read.
  Loader& loader = session_.loader();
  const std::string row = fmt::format("the row at line {} of {}", script_.line(), script_.name());
  const Bytes widest = mapping_->entry->widest_row;
  JsonCost json;
  // The row's text says how a document is built only if nothing else in it can be large.
  if (std::ranges::all_of(table.columns, [](const Column& column) {
        return !column.large || column.kind == ValueKind::kJson;
      })) {
    json.AddLiterals(row_);
  }
  const Cost cost = widest > 0 ? loader.WideCost(widest, row, json.Total(widest - json.seen()))
                               : Cost{link_.plan().server_room, Cost::Kind::kUnknown};
  WideValues values(script_, std::move(row_), table, target, scratch_,
                    [&](Bytes width) { loader.WideCost(width, row); });
  session_.Load(*mapping_->entry, table, script_.step(), script_.step(), cost,
                [&] { return loader.SendRow(values.rows(), target, script_.name()); });
  on_rows_(script_.step(), {1, script_.reader().row_width()}, false);
}

}  // namespace headroom
