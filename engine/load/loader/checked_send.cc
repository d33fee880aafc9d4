#include "engine/load/loader/checked_send.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <optional>

#include "engine/base/row_values.h"
#include "engine/load/plan/duplicates.h"

namespace headroom {
namespace {

constexpr const char* kMeetsAnotherRow = "another row has its value of a unique key";
constexpr const char* kTooManyWarnings = "there were warnings past the server's max_error_count";
constexpr int64_t kNullRefused = 1048;
constexpr int64_t kDataTruncated = 1265;
// Older dumps give a BLOB as a plain string, which the server stores whole in spite of this.
constexpr int64_t kInvalidLiteral = 1300;

// Where others give a note that they have rounded a decimal, TiDB gives a warning.
bool IsNote(std::string_view level, std::string_view text) {
  static const RE2 kRounds(
      R"(^(Incorrect decimal|Truncated incorrect DECIMAL) value: '-?\d+\.\d+')");
  return level == "Note" || RE2::PartialMatch({text.data(), text.size()}, kRounds);
}

bool NamesColumn(std::string_view warning, const std::string& column) {
  const std::string folded = ToLower(warning);
  const std::string name = ToLower(column);
  return Contains(folded, "'" + name + "'") || Contains(folded, "`" + name + "` at row");
}

// Storing a value gives a warning that names the column. Working out an expression names none, or
// on MariaDB the string that is no date.
bool IsAboutGenerated(const RowsToSend& rows, bool is_note, int64_t code, std::string_view text) {
  if (rows.target == nullptr)
    return is_note && std::ranges::any_of(rows.generated, std::bind_front(NamesColumn, text));
  const LoadTarget& target = *rows.target;
  if (is_note && target.ignores_notes) return true;
  if (!is_note && !target.adjusts_generated) return false;
  constexpr int64_t kIncorrectValue = 1292;
  constexpr std::array<int64_t, 5> kOfExpressions = {kIncorrectValue, 1365, 1411, 3156, 3751};
  if (!Contains(text, " for column "))
    return target.adjusts_generated && std::ranges::count(kOfExpressions, code) > 0;
  constexpr std::array<int64_t, 4> kOfStoring = {1264, kDataTruncated, kIncorrectValue, 1366};
  return std::ranges::count(kOfStoring, code) > 0 &&
         std::ranges::none_of(target.columns, [&](const LoadColumn& column) {
           return !column.dropped && (!column.is_string || code != kIncorrectValue) &&
                  NamesColumn(text, column.name);
         });
}

std::optional<std::string> FirstHarmfulWarning(Connection& connection, const RowsToSend& rows,
                                               int64_t expected, int64_t& adjusted) {
  std::optional<std::string> warning;
  int64_t unlisted = connection.WarningCount();
  if (unlisted == 0) return warning;
  constexpr int64_t kMostCounted = 65'535;  // The protocol counts no more warnings.
  if (expected > 0 &&
      expected ==
          (unlisted < kMostCounted ? unlisted : connection.Integer("SELECT @@warning_count"))) {
    return warning;
  }
  if (unlisted == kMostCounted && (rows.target == nullptr || rows.target->NeedsEveryWarning()))
    ++unlisted;
  connection.Query("SHOW WARNINGS", [&](const Row& row) {
    --unlisted;
    const int64_t code = row.Integer(1);
    const bool is_note = IsNote(row[0], row[2]);
    if (warning || IsHarmlessWarning(code, row[2]) ||
        IsAboutGenerated(rows, is_note, code, row[2]) ||
        ((code == kDataTruncated || code == kNullRefused) && expected-- > 0) ||
        (code == kSqlDuplicateKey && rows.may_collide) ||
        (code == kInvalidLiteral && rows.has_plain_blobs)) {
      return;
    }
    const Leniency needed = is_note ? Leniency::kNotes : Leniency::kWarnings;
    if (rows.leniency >= needed && code != kSqlDuplicateKey && !LosesCharacters(code, row[2])) {
      ++adjusted;
      return;
    }
    warning = fmt::format("{} (warning {})", MarkRowValues(row[2]), row[1]);
  });
  if (!warning && unlisted > 0) return kTooManyWarnings;
  return warning;
}

std::string_view FixFor(const std::string& problem, const RowsToSend& rows) {
  if (problem == kMeetsAnotherRow) return "change or remove that row, and run the import again";
  if (problem == kTooManyWarnings)
    return "raise that, or on MySQL grant the account SESSION_VARIABLES_ADMIN, and run the import "
           "again";
  if (problem.starts_with("Duplicate entry") && !rows.may_collide)
    return "to keep or to overwrite the rows that are there, run the import again with ifExists "
           "Append and ifDuplicate (--if-duplicate) Skip or Update";
  if (problem.starts_with("Incorrect string value"))
    return "give the column a character set that holds the text, or convert the file if it is not "
           "in the one that it is read in, and run the import again";
  return "correct the row or change the table to fit, and run the import again";
}

}  // namespace

// These are deprecations, statements unsafe for the binary log, and TiDB's word that it did not
// cache a plan.
bool IsHarmlessWarning(int64_t code, std::string_view text) {
  constexpr std::array<int64_t, 7> kHarmless = {1287, 1592, 1681, 3719, 3720, 4095, 4096};
  return std::ranges::count(kHarmless, code) > 0 ||
         (code == 1105 && RE2::PartialMatch(std::string(text), "^skip [a-z -]*plan.cache"));
}

bool LosesCharacters(int64_t code, std::string_view text) {
  constexpr int64_t kCannotConvert = 1977;
  constexpr int64_t kCannotConvertString = 3854;
  return text.starts_with("Incorrect string value") || code == kCannotConvert ||
         code == kCannotConvertString;
}

int64_t SendChecked(Connection& connection, const RowsToSend& rows,
                    const std::function<Sent()>& send) {
  std::optional<std::string> problem;
  Reason reason = Reason::kRowRejected;
  int64_t adjusted = 0;
  try {
    const Sent sent = send();
    problem = FirstHarmfulWarning(connection, rows, sent.empty_values, adjusted);
    if (!problem && sent.added != rows.count && !rows.may_collide)
      problem = fmt::format("the server took {} of {}", sent.added, Count(rows.count, "row"));
  } catch (const SqlError& error) {
    if (error.reason() == Reason::kRowTooLarge) {
      reason = Reason::kRowTooLarge;
    } else if (!error.is_about_values()) {
      if (error.reason() == Reason::kSqlFailed) throw error.WithTextAsRowValue();
      throw;
    }
    problem =
        rows.updates && Contains(error.what(), kOverflowingSum) ? kMeetsAnotherRow : error.what();
  }
  if (!problem) return adjusted;

  int64_t row = 0;
  const bool exact = RE2::PartialMatch(*problem, R"( at row (\d+) \(\w+ \d+\)$)", &row) &&
                     row >= 1 && row <= rows.count;
  const int64_t first = rows.line_of(exact ? row - 1 : 0);
  const int64_t last = exact ? first : rows.line_of(rows.count - 1);
  throw Error(
      reason, "{}, {}: {} cannot take the row as it is: {}; {}", rows.file,
      first == last ? fmt::format("line {}", first) : fmt::format("lines {} to {}", first, last),
      rows.table.Display(), *problem, FixFor(*problem, rows));
}

}  // namespace headroom
