// Any bytes as a CSV file, after two that choose the options and the table. A file is refused with
// a reason of its own, or else loads the rows that its survey counted, whole or in pieces.

#include <cstdint>
#include <cstdlib>

#include "tests/unit/engine/csv/text_file.h"

namespace headroom::csv {
namespace {

CsvOptions OptionsFrom(uint8_t bits) {
  CsvOptions options{.table = "d.t",
                     .backslash_escapes = (bits & 1) != 0,
                     .no_quotes = (bits & 2) != 0,
                     .trim_spaces = (bits & 4) != 0};
  if ((bits & 8) != 0) options.columns = {"a", "-", "b"};
  if ((bits & 16) != 0) options.header_line = 2;
  if ((bits & 32) != 0) options.null_text = "-";
  if (bits >> 6 == 1) options.encoding = "UTF-16LE";
  if (bits >> 6 == 2) options.date_order = DateOrder::kYmd;
  if (bits >> 6 == 3) options.decimal_mark = DecimalMark::kComma;
  return options;
}

std::vector<TargetColumn> TableFrom(uint8_t bits) {
  constexpr auto kTypes =
      Spellings("longtext", "varchar(5)", "json", "enum('','x')", "set('x','y')", "int",
                "bigint unsigned", "bit(9)", "year", "decimal(9,3)", "float", "double", "date",
                "datetime(2)", "timestamp", "time(1)");
  std::vector table{ColumnOfType("a", kTypes.at(bits & 15)),
                    ColumnOfType("b", kTypes.at(bits >> 4)), ColumnOfType("é", "text")};
  table[0].nullable = false;
  return table;
}

void Try(std::string_view bytes, const CsvOptions& options,
         const std::vector<TargetColumn>& table) {
  TextFile file(bytes);
  SurveyedFile surveyed;
  try {
    surveyed = file.Survey(options, table);
  } catch (const Error& error) {
    if (error.reason() == Reason::kInternalError) throw;
    return;
  }
  if (surveyed.data.bytes > kMiB) return;  // It was compressed, and Load() holds every row.
  const std::vector<Values> rows = file.Load(surveyed, 64 * kKiB);
  if (std::ssize(rows) != surveyed.data.rows || file.Load(surveyed, 16) != rows) std::abort();
}

}  // namespace
}  // namespace headroom::csv

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace csv = headroom::csv;
  if (size < 2) return 0;
  csv::Try({reinterpret_cast<const char*>(data) + 2, size - 2}, csv::OptionsFrom(data[0]),
           csv::TableFrom(data[1]));
  return 0;
}
