#include "engine/source/csv/layout.h"

#include <set>

namespace headroom::csv {
namespace {

constexpr std::string_view kSkippedName = "-";

void Note(Layout& layout, std::string_view what, const std::vector<std::string>& names) {
  if (!names.empty()) layout.notes.push_back(fmt::format("{}: {}.", what, ListSome(names, 10)));
}

}  // namespace

Layout LayOut(const std::vector<std::string>& titles, const Place& place, const CsvOptions& options,
              const std::vector<TargetColumn>& table, const ColumnNames& names) {
  const bool given = !options.columns.empty();
  const Reason reason = given ? Reason::kInvalidSpec : Reason::kUnsupportedDump;
  const std::string_view subject = given ? "csv.columns (--columns)" : "the header";
  const std::string fix =
      given ? "correct that"
            : fmt::format("correct the header, or set csv.headerLine (--header-line) to {} and {}",
                          place.line, kHowToName);

  Layout layout;
  std::set<std::string> assigned;
  std::vector<std::string> unknown;
  std::vector<std::string> generated;
  for (const std::string& title : titles) {
    const TargetColumn* column = names.Find(title);
    const bool loaded = column != nullptr && !column->generated;
    layout.roles.push_back(loaded ? Role::kLoaded : title.empty() ? Role::kEmpty : Role::kIgnored);
    if (loaded) layout.columns.push_back(*column);
    if (loaded && !assigned.insert(column->name).second)
      place.Fail(reason, "{} names the column {} twice; {}", subject, column->name, fix);
    if (column != nullptr && !loaded) generated.push_back(column->name);
    if (column == nullptr && !title.empty() && !(given && title == kSkippedName))
      unknown.push_back(ShownValue(title));
  }
  layout.least_cells = titles.size();

  std::vector<std::string> absent;
  std::vector<std::string> required;
  for (const TargetColumn& column : table) {
    if (column.generated || assigned.contains(column.name)) continue;
    absent.push_back(column.name);
    if (column.IsRequired()) required.push_back(column.name);
  }
  // A name may be a misspelling only while some column has no cell.
  if (!unknown.empty() && (given || !absent.empty())) {
    place.Fail(reason, "{} names {}, which {} lacks{}; {}", subject, ListSome(unknown),
               options.table, absent.empty() ? "" : ", and not its " + ListSome(absent), fix);
  }
  if (!required.empty() || assigned.empty()) {
    place.Fail(reason, "{} lacks {}, which {} cannot do without; {}", subject,
               ListSome(assigned.empty() ? absent : required), options.table, fix);
  }
  // An unnamed first column may hold the row numbers that pandas and R write.
  if (absent.empty() && layout.roles[0] == Role::kEmpty) {
    layout.roles[0] = Role::kIgnored;
    unknown.emplace_back("the unnamed first column");
  }
  Note(layout, "Left out, because the table has no such column", unknown);
  Note(layout, "Left out, because the server generates them", generated);
  Note(layout, "Not in the file, so new rows get their defaults", absent);
  return layout;
}

}  // namespace headroom::csv
