#include "engine/source/sqlfile/script.h"

#include <algorithm>
#include <utility>

#include "engine/base/locate.h"

namespace headroom {

Script::Script(Source& input, std::string name, Buffer& scratch, const Options& options)
    : scanner_(input, std::move(name), scratch),
      reader_(scanner_, options.reader),
      settings_(options.sql_mode),
      database_(options.database),
      memory_(options.memory) {
  reader_.SetSqlMode(options.sql_mode);
}

bool Script::Next() {
  while (NextRow()) {
  }
  if (!reader_.NextStatement()) {
    RequireWhole();
    return false;
  }
  line_ = scanner_.line();
  has_rows_ = reader_.SeesInsert();
  std::string text = has_rows_ ? reader_.ReadInsertHead() : reader_.ReadStatement();
  if (has_rows_ && text == head_) return true;
  try {
    Interpret(text);
  } catch (const Error& error) {
    throw WithFileAndLine(error);
  }
  step_ += has_rows_ ? 0 : 1;
  head_ = has_rows_ ? std::move(text) : "";
  return true;
}

void Script::Interpret(const std::string& text) {
  statement_ = {};
  const size_t most = memory_ / kTokenCost;
  Tokens tokens = Tokenize(text, settings_.sql_mode(), most);
  if (tokens.size() > most) {
    throw Error(Reason::kMemoryLimitTooSmall,
                "the statement has more than the {} tokens that the job's memory holds; "
                "raise the limit",
                most);
  }
  statement_ = Classify(std::move(tokens), database_);
  if (std::ranges::all_of(statement_.objects, &SchemaObject::IsRelation))
    UseBackticks(statement_.tokens);
  if (has_rows_ != (statement_.verb == Verb::kInsert))
    throw Error(Reason::kDumpDamaged, "an INSERT starts inside a comment");
  // Only a dump's own question about MyRocks has an INTO.
  if (has_callable_ && statement_.tokens[0].Is("SELECT") && HasWord(statement_.tokens, {"FROM"}) &&
      !HasWord(statement_.tokens, {"INTO"}))
    throw Error(Reason::kUnsupportedDump, "a query may reach a function or a sequence by a view");
  if (statement_.verb == Verb::kUse) database_ = statement_.database;
  if (statement_.verb == Verb::kCreate) {
    const SchemaObject& made = statement_.objects[0];
    if (made.kind == ObjectKind::kFunction) reader_.AddFunction(made.name.table);
    has_callable_ =
        has_callable_ || made.kind == ObjectKind::kFunction || made.kind == ObjectKind::kSequence;
  }
  if (statement_.verb == Verb::kSet) {
    const bool autocommitted = settings_.autocommits();
    statement_.left_out = settings_.Apply(statement_.tokens);
    if (!autocommitted && settings_.autocommits()) has_begun_ = false;
    reader_.SetSqlMode(settings_.sql_mode());
  }
  FollowTransaction();
}

// A CREATE ends a transaction too, but phpMyAdmin still writes the COMMIT for its first one.
void Script::FollowTransaction() {
  const Token& first = statement_.tokens[0];
  if (statement_.verb == Verb::kPass && first.IsOneOf({"START", "BEGIN", "COMMIT"}))
    has_begun_ = !first.Is("COMMIT");
  awaits_commit_ = (has_begun_ || !settings_.autocommits()) &&
                   (statement_.verb == Verb::kInsert ||
                    (awaits_commit_ && first.IsOneOf({"SET", "USE", "SELECT", "SHOW"})));
}

// People leave out the last delimiter, but a tool that saves settings ends by putting them back.
void Script::RequireWhole() const {
  if (!awaits_commit_ && !(reader_.lacks_last_delimiter() && settings_.awaits_restore())) return;
  throw WithFileAndLine(
      Error(Reason::kDumpIncomplete,
            "the file ends {}, so it may be cut short; dump again, or if it is whole, add that",
            awaits_commit_ ? "without a COMMIT for its last rows"
                           : "in a row, without the statement's delimiter"));
}

bool Script::NextRow() {
  if (in_row_) SkipRow();
  in_row_ = has_rows_ = has_rows_ && reader_.NextRow();
  if (!in_row_) return false;
  ++step_;
  line_ = scanner_.line();
  return true;
}

bool Script::ReadRow(std::string& out, size_t limit) {
  in_row_ = in_row_ && !reader_.ReadRow(out, limit);
  return !in_row_;
}

Bytes Script::SkipRow() {
  for (skipped_.clear(); !ReadRow(skipped_, 64 * kKiB);) skipped_.clear();
  return reader_.row_width();
}

Error AtLine(const Error& error, const std::string& file, int64_t line) {
  return Located({error.reason(), "{}, line {}: {}", file, line, error.what()},
                 {error.location().table, file});
}

}  // namespace headroom
