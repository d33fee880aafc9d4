#include "engine/verify/script_comparison.h"

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/load/script/insert_mapping.h"
#include "engine/load/target/table_checks.h"
#include "engine/rows/sql_values.h"
#include "engine/rows/text_row_source.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/syntax/definitions.h"
#include "engine/verify/row_comparison.h"
#include "engine/verify/stored_rows.h"

namespace headroom {
namespace {

// The text of the rows of the script's INSERT, one after another.
class InsertText final : public Source {
 public:
  explicit InsertText(Script& script) : script_(script) {}

  size_t Read(std::span<char> out) override {
    if (unread_.empty()) {
      text_.clear();
      while (text_.size() < out.size() && (in_row_ || script_.NextRow()))
        in_row_ = !script_.ReadRow(text_, out.size());
      unread_ = text_;
    }
    const size_t size = unread_.copy(out.data(), out.size());
    unread_.remove_prefix(size);
    return size;
  }

 private:
  Script& script_;
  std::string text_;
  std::string_view unread_;
  bool in_row_ = false;
};

class ValuesSyntax {
 public:
  ValuesSyntax(Scanner& scanner, bool backslash_escapes, std::vector<std::string> names)
      : columns(std::move(names)),
        scanner_(scanner),
        values_(scanner,
                backslash_escapes ? Scanner::Backslash::kSql : Scanner::Backslash::kPlain) {}

  bool BeginRow() { return scanner_.Accept('('); }
  bool BeginValue(size_t column) { return values_.BeginValue(column); }
  bool ReadValue(Buffer& out, size_t room) { return values_.ReadValue(out, room); }
  void EndRow() {
    scanner_.SkipSpace();
    scanner_.Expect(')');
  }

  std::vector<std::string> columns;

 private:
  Scanner& scanner_;
  SqlValues values_;
};

// What the file has for one table.
struct FileSide {
  SourceShape shape;
  std::optional<InsertForm> form;
  std::string charset;
  Digest digest;
};

std::string ZoneOf(const Settings& settings) {
  return settings.values().contains(kTimeZone) ? settings.values().at(kTimeZone) : "";
}

class ScriptComparison {
 public:
  ScriptComparison(const ScriptParts& parts, const std::string& file,
                   const Script::Options& options)
      : parts_(parts), file_(file), options_(options) {}

  // Only a digest is kept of each table, and the columns of the one that is being read.
  void ReadFile(Loader& loader) {
    Buffer scratch(parts_.attempt.budget(), 64 * kKiB, "a parsing buffer");
    Script script(loader.Open(file_), file_, loader.read_ahead(), options_);
    std::optional<ComparedTable> pair;
    std::vector<std::string> columns;
    while (script.Next()) {
      ThrowIfStopped(parts_.attempt.stop());
      const Statement& statement = script.statement();
      ScriptEntry* entry =
          statement.objects.empty() ? nullptr : parts_.outline.Find(statement.objects[0]);
      if (entry == nullptr || !entry->EndsAsTable() || script.step() < entry->created_at) continue;
      if (statement.verb == Verb::kCreate) NoteShape(*entry, script);
      if (statement.verb == Verb::kEmpty) tables_[entry].digest = {};
      if (statement.verb != Verb::kInsert) continue;
      FileSide& side = Begin(*entry, script);
      if (!pair || pair->record != entry) {
        pair = {entry, DescribeColumns(catalog(), parts_.link.dialect(), entry->load_name)};
        columns = Match(side, *pair);
      }
      InsertText text(script);
      TextRowSource<ValuesSyntax> rows(text, file_, scratch, script.reader().backslash_escapes(),
                                       columns);
      RowDigester digester(pair->input_columns);
      const int64_t line = script.line();
      try {
        loader.ReadRows(rows, digester);
      } catch (const Error& error) {
        if (error.reason() != Reason::kDumpDamaged) throw;
        Refuse(line, "has a value that only the server can work out");
      }
      side.digest += digester.digest();
    }
  }

  std::vector<std::string> ReadTables() {
    std::vector<const TableRecord*> records;
    for (const auto& [record, side] : tables_) {
      if (side.form) records.push_back(record);
    }
    std::vector<std::string> differences;
    for (size_t first = 0; first < records.size(); first += kTablesAtOnce) {
      std::deque<ComparedTable> pairs = DescribeForComparing(
          parts_.link,
          std::span(records).subspan(first, std::min(kTablesAtOnce, records.size() - first)));
      StoredRows rows(parts_.attempt, parts_.link, parts_.loaders, [](const Tracker::Advance&) {});
      for (ComparedTable& pair : pairs) {
        Match(tables_.at(pair.record), pair);
        rows.Read(pair);
      }
      rows.Run();
      for (const ComparedTable& pair : pairs) {
        const std::string difference = DescribeDifference(tables_.at(pair.record).digest,
                                                          pair.stored, pair.table.ColumnNames());
        if (difference.empty()) continue;
        const std::string name = pair.record->destination.Display();
        parts_.attempt.tracker().AddResult({name, kDiffers, difference});
        differences.push_back(fmt::format("{} {}", name, difference));
      }
    }
    return differences;
  }

 private:
  Connection& catalog() const { return parts_.target.connection(); }

  [[noreturn]] void Refuse(int64_t line, std::string_view why) const {
    throw Error(Reason::kRowsDiffer,
                "the rows are loaded, but cannot be compared, because the INSERT at line {} of {} "
                "{}; run the import again with verify (--verify) Counts",
                line, file_, why);
  }

  void NoteShape(ScriptEntry& entry, const Script& script) {
    std::vector<std::string> dropped = parts_.target.Define(entry, script).dropped_columns;
    if (entry.ownership != Ownership::kCreated || !dropped.empty())
      tables_[&entry].shape = {ColumnsIn(script.statement().tokens), std::move(dropped)};
  }

  FileSide& Begin(ScriptEntry& entry, const Script& script) {
    FileSide& side = tables_[&entry];
    if (!side.form) {
      side.form = InsertForm::Of(script, entry, std::exchange(side.shape, {}));
      side.charset = script.settings().charset();
    }
    if (!side.form->Fits(script, entry) || side.charset != script.settings().charset())
      Refuse(script.line(), "has other columns or another character set than the table's first");
    if (ZoneOf(script.settings()) != parts_.outline.time_zone())
      Refuse(script.line(), "has another time zone than the file's last");
    return side;
  }

  // Returns the column of each of a row's values.
  std::vector<std::string> Match(const FileSide& side, ComparedTable& pair) const {
    const InsertMapping mapping = InsertMapping::For(*side.form, parts_.attempt.request().import,
                                                     parts_.link.dialect(), catalog());
    pair.Match(mapping.Decoded(pair.table, side.charset));
    return mapping.columns;
  }

  const ScriptParts& parts_;
  const std::string& file_;
  const Script::Options& options_;
  std::map<const TableRecord*, FileSide> tables_;
};

}  // namespace

void RequireComparable(Outline& outline) {
  for (const ScriptEntry& entry : outline.entries()) {
    if (!entry.selected || entry.source.kind || (entry.countable && !outline.fires_triggers()))
      continue;
    throw Error(Reason::kInvalidSpec,
                "verify Rows cannot tell which rows {} should hold, since the file has triggers "
                "run, or rows replaced or passed over; use verify Counts",
                entry.source.Display());
  }
}

void RequireSameRows(const ScriptParts& parts, const std::string& file,
                     const Script::Options& options) {
  ScriptComparison comparison(parts, file, options);
  WorkerPool pool = parts.attempt.NewPool(1);
  pool.Submit([&](int) { comparison.ReadFile(parts.loaders.At(0)); });
  parts.link.Run(pool);
  const std::vector<std::string> differences = comparison.ReadTables();
  if (!differences.empty())
    throw Error(Reason::kRowsDiffer, "{}; {}", ListSome(differences), kRowsDifferFix);
}

}  // namespace headroom
