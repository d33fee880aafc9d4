#include "engine/source/sqlfile/reader.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "engine/rows/text_row_source.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

constexpr size_t kLookahead = 32;
constexpr size_t kLongestDelimiter = 16;
constexpr size_t kLongestWithName = 256;  // It bounds a name and the words around it.
constexpr std::string_view kComputes =
    "takes a value from a variable, a query, a stored function, a sequence or the session";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool IsWordByte(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c > 127; }

bool StartsWithWord(std::string_view text, std::string_view word) {
  return EqualsIgnoringCase(text.substr(0, word.size()), word) &&
         (text.size() == word.size() || !IsWordByte(text[word.size()]));
}

// Takes the word off the end of `text`, if it is there.
bool DropLastWord(std::string_view& text, std::string_view word) {
  text = Trim(text);
  if (text.size() <= word.size()) return false;
  const size_t start = text.size() - word.size();
  if (!EqualsIgnoringCase(text.substr(start), word) || IsWordByte(text[start - 1]) ||
      text[start - 1] == '.') {
    return false;
  }
  text.remove_suffix(word.size());
  return true;
}

// Returns whether the parenthesis at the end calls a function that has state or belongs to a
// database.
bool CallsUnsafeFunction(std::string_view text, const std::set<std::string>& stored) {
  static const RE2 kCall(R"((?i)(LAST_INSERT_ID|ROW_COUNT|FOUND_ROWS|DATABASE|SCHEMA|NEXTVAL|)"
                         R"(LASTVAL|SETVAL|`|\.\w+)\s*\($)",
                         RE2::Latin1);
  text = text.substr(text.size() - std::min<size_t>(text.size(), kLongestWithName));
  if (RE2::PartialMatch({text.data(), text.size()}, kCall)) return true;
  text = Trim(text.substr(0, text.size() - 1));
  return stored.contains(
      ToLower({std::find_if_not(text.rbegin(), text.rend(), IsWordByte).base(), text.end()}));
}

// Before its version 10.11, mysqldump wrote no last line.
bool PromisesLastLine(std::string_view line) {
  static const RE2 kHeader(R"(^-- (?:MySQL|MariaDB) dump (\d\d?)\.(\d\d?))", RE2::Latin1);
  int major = 0;
  int minor = 0;
  return RE2::PartialMatch({line.data(), line.size()}, kHeader, &major, &minor) &&
         std::pair(major, minor) >= std::pair(10, 11);
}

// A table may be named `value`.
bool EndsInValues(std::string_view head) {
  return DropLastWord(head, "VALUES") ||
         (DropLastWord(head, "VALUE") && !DropLastWord(head, "INTO"));
}

}  // namespace

ServerVersion ServerVersion::Parse(const std::string& text) {
  int major = 0;
  int minor = 0;
  int patch = 0;
  if (!RE2::PartialMatch(text, R"(^(?:5\.5\.5-)?(\d\d?)\.(\d\d?)\.(\d\d?))", &major, &minor,
                         &patch)) {
    return {};
  }
  return {major * 10'000 + minor * 100 + patch, Contains(text, "MariaDB")};
}

// MariaDB parted from MySQL before 5.7, and passes over what is meant for that and later.
bool ServerVersion::Executes(int wanted, bool only_mariadb) const {
  if (wanted > number) return false;
  if (only_mariadb) return mariadb;
  return !mariadb || wanted < 50'700 || wanted > 99'999;
}

ScriptReader::ScriptReader(Scanner& scanner, Options options)
    : scanner_(scanner), options_(std::move(options)) {
  SetDelimiter(options_.delimiter);
  if (scanner_.Sees("\xFF\xFE") || scanner_.Sees("\xFE\xFF")) {
    scanner_.Fail(
        "the file is UTF-16, as PowerShell's > writes it, which also spoils binary values; dump "
        "again with --result-file, or save it as UTF-8");
  }
}

void ScriptReader::SetSqlMode(std::string_view sql_mode) {
  ansi_quotes_ = Contains(sql_mode, "ANSI");
  backslash_escapes_ = !Contains(sql_mode, "NO_BACKSLASH_ESCAPES");
}

void ScriptReader::SetDelimiter(std::string delimiter) {
  is_mark_ = {};
  for (const unsigned char c : "'\"`(),@/*-#\\\r" + delimiter.substr(0, 1)) is_mark_.at(c) = true;
  options_.delimiter = std::move(delimiter);
}

bool ScriptReader::NextStatement() {
  gap_ = 0;
  for (SkipGap(true); scanner_.Peek() != Scanner::kEnd; SkipGap(true)) {
    if (!AcceptEnd() && !AcceptDelimiterCommand() && !scanner_.AcceptText(kByteOrderMark))
      return true;
    CountGap();
  }
  AcceptEnd();
  if (!awaits_last_line_) return false;
  throw Error(Reason::kDumpIncomplete,
              "{} ends at line {} without its \"-- Dump completed\" line, so the dump failed or "
              "the file is cut short; dump again, or add that line to a part that you cut out",
              scanner_.name(), scanner_.line());
}

bool ScriptReader::SeesInsert() {
  const std::string_view ahead = scanner_.Ahead(kLookahead);
  return StartsWithWord(ahead, "INSERT") || StartsWithWord(ahead, "REPLACE");
}

std::string ScriptReader::ReadStatement() {
  std::string text;
  if (StartsWithWord(scanner_.Ahead(kLookahead), "USE") && CopyUseLine(text)) return text;
  for (Stop stop = Stop::kOpen; stop != Stop::kEnd;) {
    stop = Copy(text, options_.longest_statement, true);
    if (stop == Stop::kFull) FailTooLong("a statement", options_.longest_statement);
  }
  return text;
}

std::string ScriptReader::ReadInsertHead() {
  std::string head;
  first_row_ = true;
  depth_ = 0;
  for (int depth = 0;;) {
    const Stop stop = Copy(head, kLongestStatement, false);
    if (stop == Stop::kFull) FailTooLong("the start of an INSERT", kLongestStatement);
    if (stop == Stop::kEnd) RefuseInsert("does not list its rows after VALUES");
    if (stop == Stop::kClose) --depth;
    if (stop != Stop::kOpen) continue;
    if (depth++ == 0 && EndsInValues({head.data(), head.size() - 1})) {
      head.pop_back();
      return head;
    }
  }
}

// Both this and ReadInsertHead() take the row's opening parenthesis.
bool ScriptReader::NextRow() {
  gap_ = 0;
  if (!std::exchange(first_row_, false)) {
    SkipGap(false);
    lacks_last_delimiter_ = scanner_.Peek() == Scanner::kEnd;
    if (AcceptEnd()) return false;
    for (const std::string_view word : {"ON", "AS", "RETURNING"}) {
      if (StartsWithWord(scanner_.Ahead(kLookahead), word)) RefuseInsert("goes on after its rows");
    }
    if (scanner_.Peek() == ';') RefuseInsert("does not end in the file's delimiter");
    if (!scanner_.Accept(',')) scanner_.FailExpecting("a comma or the end of the statement");
    SkipGap(false);
    scanner_.Expect('(');
  }
  depth_ = 1;
  row_bytes_ = row_width_ = 0;
  commas_.clear();
  return true;
}

bool ScriptReader::ReadRow(std::string& out, size_t limit) {
  if (row_bytes_ == 0) {
    out += '(';
    row_bytes_ = 1;
    RequireValueAhead();
  }
  while (depth_ > 0) {
    const size_t before = out.size();
    const Stop stop = Copy(out, limit, false);
    row_bytes_ += static_cast<Bytes>(out.size() - before);
    if (row_bytes_ > kLongestRow) FailTooLong("a row", kLongestRow);
    if (stop == Stop::kFull) return false;
    if (stop == Stop::kEnd) scanner_.Fail("the statement ends inside a row");
    if (stop == Stop::kVariable || (stop == Stop::kOpen && CallsUnsafeFunction(out, functions_)))
      RefuseInsert(kComputes);
    if (stop != Stop::kClose) RequireValueAhead();
    depth_ += static_cast<int>(stop == Stop::kOpen) - static_cast<int>(stop == Stop::kClose);
    if (stop != Stop::kComma || depth_ > 1) continue;
    commas_.push_back(row_bytes_ - 1);
    if (commas_.size() == kMostColumns) scanner_.Fail("a row has more than 4096 values");
  }
  return true;
}

void ScriptReader::RequireValueAhead() {
  SkipGap(false);
  if (scanner_.Peek() < 'A') return;
  const std::string_view ahead = scanner_.Ahead(kLookahead);
  for (const std::string_view word : {"SELECT", "WITH", "NEXT", "PREVIOUS"}) {
    if (StartsWithWord(ahead, word)) RefuseInsert(kComputes);
  }
}

void ScriptReader::RefuseInsert(std::string_view why) const {
  throw Error(Reason::kUnsupportedDump, "{}, line {}: an INSERT {}", scanner_.name(),
              scanner_.line(), why);
}

void ScriptReader::SkipGap(bool between_statements) {
  for (;; CountGap()) {
    if (std::isspace(scanner_.Peek()) != 0) {
      scanner_.Get();
    } else if (!PassComment(nullptr, between_statements)) {
      return;
    }
  }
}

bool ScriptReader::AcceptEnd() {
  const int c = scanner_.Peek();
  const bool is_command = c == '\\' && (scanner_.AcceptText("\\g") || scanner_.AcceptText("\\G"));
  if (c != Scanner::kEnd && !is_command && !scanner_.AcceptText(options_.delimiter)) return false;
  if (in_versioned_comment_) scanner_.Fail("the statement ends inside a /*! comment");
  return true;
}

bool ScriptReader::AcceptDelimiterCommand() {
  if (!StartsWithWord(scanner_.Ahead(kLookahead), "DELIMITER")) return false;
  std::string line;
  PassUntil("\n", &line);
  std::string delimiter;
  if (!RE2::PartialMatch(line, R"(^\w+\s+['"`]?([^\s'"`]+))", &delimiter) ||
      delimiter.size() > kLongestDelimiter) {
    scanner_.Fail("DELIMITER needs a delimiter of up to 16 characters");
  }
  SetDelimiter(std::move(delimiter));
  return true;
}

// The client takes a USE that has its line to itself without a delimiter. Returns whether the
// statement has ended in that line.
bool ScriptReader::CopyUseLine(std::string& out) {
  static const RE2 kCommand(R"((?i)USE\s+(`[^`]+`|[\w$\x80-\xFF]+)\s*((#|-- ).*)?\n)", RE2::Latin1);
  while (!out.ends_with('\n') && out.size() < kLongestWithName) {
    if (Copy(out, out.size() + 1, true) == Stop::kEnd) return true;
  }
  return RE2::FullMatch(out, kCommand);
}

ScriptReader::Stop ScriptReader::Copy(std::string& out, size_t limit, bool keeps_comments) {
  while (out.size() < limit) {
    if (quote_ != 0) {
      CopyQuoted(out, limit);
      continue;
    }
    const std::string_view window = scanner_.Ahead(1).substr(0, limit - out.size());
    const size_t plain =
        std::ranges::find_if(window, [&](unsigned char c) { return is_mark_[c]; }) - window.begin();
    out.append(window.data(), plain);
    scanner_.Advance(plain);
    row_width_ += static_cast<Bytes>(plain / 2);  // A long run is hexadecimal.
    if (plain > 0 && plain == window.size()) continue;

    if (AcceptEnd()) return Stop::kEnd;
    const int c = scanner_.Peek();
    if (c == '\r') {
      CopyLineEnd(out);
    } else if (c == '\\' && (scanner_.Sees("\\\n") || scanner_.Sees("\\\r\n"))) {
      scanner_.Get();  // The client drops a backslash at the end of a line.
    } else if (PassComment(keeps_comments ? &out : nullptr, false)) {
      if (!out.empty() && std::isspace(static_cast<unsigned char>(out.back())) == 0 &&
          !out.ends_with("*/")) {
        out += ' ';
      }
    } else {
      out += static_cast<char>(scanner_.Get());
      if (c == ',') return Stop::kComma;
      if (c == '(') return Stop::kOpen;
      if (c == ')') return Stop::kClose;
      if (c == '@') return Stop::kVariable;
      if (c != '\'' && c != '"' && c != '`') continue;
      quote_ = static_cast<char>(c);
      quote_line_ = scanner_.line();
    }
  }
  return Stop::kFull;
}

// A doubled quote reads as one string's end and another's start, which comes to the same text.
void ScriptReader::CopyQuoted(std::string& out, size_t limit) {
  const std::string_view window = scanner_.Ahead(1).substr(0, limit - out.size());
  if (window.empty()) {
    scanner_.Fail(fmt::format("the file ends inside the quote that opens at line {}", quote_line_));
  }
  const size_t plain =
      std::ranges::find_if(window, [&](char c) { return c == quote_ || c == '\\' || c == '\r'; }) -
      window.begin();
  out.append(window.data(), plain);
  scanner_.Advance(plain);
  row_width_ += static_cast<Bytes>(plain);
  if (plain == window.size()) return;
  ++row_width_;
  if (window[plain] == '\r') return CopyLineEnd(out);

  out += static_cast<char>(scanner_.Get());
  const bool is_name = quote_ == '`' || (quote_ == '"' && ansi_quotes_);
  if (out.back() == quote_) {
    quote_ = 0;
  } else if (backslash_escapes_ && !is_name && scanner_.Peek() != Scanner::kEnd) {
    if (scanner_.Peek() == '\r') return CopyLineEnd(out);
    out += static_cast<char>(scanner_.Get());
  }
}

void ScriptReader::CopyLineEnd(std::string& out) {
  scanner_.Get();
  if (options_.keeps_returns || scanner_.Peek() != '\n') out += '\r';
}

// The marks of a versioned comment that counts pass as a comment, and its inside does not.
bool ScriptReader::PassComment(std::string* kept, bool between_statements) {
  const int first = scanner_.Peek();
  if (first != '-' && first != '#' && first != '/' && first != '*') return false;
  const std::string_view ahead = scanner_.Ahead(kLookahead);
  if (first == '#' || (ahead.starts_with("--") && (between_statements || ahead.size() == 2 ||
                                                   static_cast<unsigned char>(ahead[2]) <= ' '))) {
    if (between_statements && PromisesLastLine(ahead)) awaits_last_line_ = true;
    if (ahead.starts_with("-- Dump completed")) awaits_last_line_ = false;
    PassUntil("\n", kept);
    return true;
  }
  if (in_versioned_comment_ && scanner_.AcceptText("*/")) {
    in_versioned_comment_ = false;
    return true;
  }
  if (!ahead.starts_with("/*")) return false;
  // A hint can set a variable, and a regrouped INSERT keeps no comment.
  if (ahead.starts_with("/*+") && kept == nullptr && first_row_)
    RefuseInsert("has an optimizer hint");
  const bool is_versioned = ahead.starts_with("/*!") || ahead.starts_with("/*M!");
  if (is_versioned && OpenVersionedComment()) return true;
  scanner_.Advance(2);
  if (kept != nullptr && !is_versioned) *kept += "/*";
  PassUntil("*/", is_versioned ? nullptr : kept);
  return true;
}

bool ScriptReader::OpenVersionedComment() {
  const std::string_view ahead = scanner_.Ahead(kLookahead);
  const bool only_mariadb = ahead[2] == 'M';
  const size_t start = only_mariadb ? 4 : 3;
  size_t digits = std::min(ahead.find_first_not_of("0123456789", start), ahead.size()) - start;
  digits = digits < 5 ? 0 : std::min<size_t>(digits, 6);
  const auto wanted = static_cast<int>(ParseInteger(ahead.substr(start, digits)).value_or(0));
  if (!options_.target.Executes(wanted, only_mariadb)) return false;
  scanner_.Advance(start + digits);
  in_versioned_comment_ = true;
  CountGap();
  return true;
}

void ScriptReader::PassUntil(std::string_view end, std::string* kept) {
  const int64_t line = scanner_.line();
  while (!scanner_.AcceptText(end)) {
    const int c = scanner_.Get();
    if (c == Scanner::kEnd && end == "\n") break;
    if (c == '\r' && end == "\n" && line == 1 && scanner_.Peek() > ' ')
      scanner_.Fail("the lines end in CR alone, which ends no comment; save the file with LF");
    if (c == Scanner::kEnd)
      scanner_.Fail(fmt::format("the file ends inside the comment that opens at line {}", line));
    CountGap();
    if (kept == nullptr || (c == '\r' && !options_.keeps_returns)) continue;
    *kept += static_cast<char>(c);
    if (std::ssize(*kept) > options_.longest_statement)
      FailTooLong("a comment", options_.longest_statement);
  }
  CountGap();
  if (kept != nullptr) *kept += end;
}

void ScriptReader::CountGap() {
  if (++gap_ > kLongestGap) FailTooLong("a run of spaces and comments", kLongestGap);
}

void ScriptReader::FailTooLong(std::string_view what, Bytes limit) const {
  scanner_.Fail(fmt::format(
      "{} is longer than the limit of {}{}", what, FormatSize(limit),
      quote_ == 0 ? "" : fmt::format("; is the quote at line {} closed?", quote_line_)));
}

}  // namespace headroom
