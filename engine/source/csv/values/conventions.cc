#include "engine/source/csv/values/conventions.h"

#include <map>

#include "engine/source/csv/place.h"

namespace headroom::csv {
namespace {

struct Ambiguity {
  std::array<std::string_view, 2> ways;
  std::string_view option;
  std::string_view choices;
};

Ambiguity AmbiguityOf(const TargetColumn& column) {
  if (column.IsNumber()) {
    return {{"a decimal point", "a decimal comma"},
            "csv.decimalMark (--decimal-mark)",
            "Point or Comma"};
  }
  return {{"the day first", "the month first"}, "csv.dateOrder (--date-order)", "DMY or MDY"};
}

using Support = std::array<bool, 2>;

Support ProofsOf(const Votes& votes) {
  return {static_cast<bool>(votes.proofs[0]), static_cast<bool>(votes.proofs[1])};
}

// The column's own cells count first, then the file's other numbers or dates, then custom.
std::optional<Way> Decide(const Votes& votes, const Support& in_file) {
  for (const Support& support : {ProofsOf(votes), in_file, votes.hints}) {
    if (support[0] && support[1]) break;
    if (support[0] || support[1]) return support[0] ? kPointOrDay : kCommaOrMonth;
  }
  return std::nullopt;
}

void RequireOneWay(const Votes& votes, const TargetColumn& column, std::string_view file) {
  if (!votes.proofs[0] || !votes.proofs[1]) return;
  const size_t later = votes.proofs[0].line > votes.proofs[1].line ? 0 : 1;
  const FirstCell& earlier = votes.proofs.at(1 - later);
  const Ambiguity ambiguity = AmbiguityOf(column);
  Place{file, votes.proofs.at(later).line}.Fail(
      Reason::kUnsupportedDump,
      "{} in the column {} has {}, but {} on line {} has {}; write them all one way",
      ShownValue(votes.proofs.at(later).text), column.name, ambiguity.ways.at(later),
      ShownValue(earlier.text), earlier.line, ambiguity.ways.at(1 - later));
}

}  // namespace

Conventions Settle(const Findings& findings, const std::vector<TargetColumn>& columns,
                   bool quoted_header, std::string_view file) {
  if (findings.zoned && findings.unzoned) {
    Place{file, findings.unzoned.line}.Fail(
        Reason::kUnsupportedDump,
        "the TIMESTAMP {} has no time zone, but {} on line {} has one; give one to all or to none",
        ShownValue(findings.unzoned.text), ShownValue(findings.zoned.text), findings.zoned.line);
  }
  std::map<bool, Support> in_file;  // The key says whether the columns are numbers.
  for (size_t i = 0; i < columns.size(); ++i) {
    RequireOneWay(findings.votes[i], columns[i], file);
    for (const Way way : {kPointOrDay, kCommaOrMonth})
      in_file[columns[i].IsNumber()].at(way) |= ProofsOf(findings.votes[i]).at(way);
  }
  Conventions conventions{.quotes_everything =
                              quoted_header && !findings.bare_cell && findings.quotes_mattered};
  for (size_t i = 0; i < columns.size(); ++i) {
    const Votes& votes = findings.votes[i];
    if (!votes.doubt) continue;
    conventions.ways.resize(columns.size());
    conventions.ways[i] = Decide(votes, in_file[columns[i].IsNumber()]);
    if (conventions.ways[i]) continue;
    const Ambiguity ambiguity = AmbiguityOf(columns[i]);
    Place{file, votes.doubt.line}.Fail(
        Reason::kUnsupportedDump,
        "{} in the column {} could have {} or {}, and the rest of the file does not tell; set {} "
        "to {}",
        ShownValue(votes.doubt.text), columns[i].name, ambiguity.ways[0], ambiguity.ways[1],
        ambiguity.option, ambiguity.choices);
  }
  return conventions;
}

std::vector<std::string> Explain(const Findings& findings, const Conventions& conventions,
                                 const std::vector<TargetColumn>& columns) {
  std::vector<std::string> notes;
  std::map<std::string, std::vector<std::string>> by_reading;
  for (size_t i = 0; i < conventions.ways.size(); ++i) {
    const std::optional<Way>& way = conventions.ways[i];
    // A column that proves its own way leaves nothing to say.
    if (!way || findings.votes[i].proofs.at(*way)) continue;
    const Ambiguity ambiguity = AmbiguityOf(columns[i]);
    by_reading[fmt::format("{}, which {} can change", ambiguity.ways.at(*way), ambiguity.option)]
        .push_back(
            fmt::format("{} in {}", ShownValue(findings.votes[i].doubt.text), columns[i].name));
  }
  notes.reserve(by_reading.size());
  for (const auto& [reading, cells] : by_reading)
    notes.push_back(fmt::format("Cells such as {} are read with {}.", ListSome(cells), reading));
  if (findings.empty_as_null) {
    notes.push_back(
        fmt::format("Empty cells in text columns, as on line {}, become NULL; csv.emptyCells "
                    "(--empty-cells) can change that.",
                    findings.empty_as_null.line));
  }
  if (findings.spaced) {
    notes.push_back(
        fmt::format("The spaces around text, as in {} on line {}, are kept; csv.trimSpaces "
                    "(--trim-spaces) removes them.",
                    ShownValue(findings.spaced.text), findings.spaced.line));
  }
  if (findings.unzoned)
    notes.emplace_back(
        "TIMESTAMP cells have no time zone, so they are taken to be in the server's.");
  if (findings.totals) {
    notes.push_back(fmt::format("Line {} starts with {}, and is loaded as a row like any other.",
                                findings.totals.line, ShownValue(findings.totals.text)));
  }
  if (findings.empty_rows > 0)
    notes.push_back(fmt::format("Left out {}.", Count(findings.empty_rows, "empty row")));
  return notes;
}

}  // namespace headroom::csv
