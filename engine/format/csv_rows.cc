// Reads a dump's CSV: a quoted header, backslash escapes, bare numbers and \N for NULL.

#include "engine/format/text_row_source.h"

namespace headroom {
namespace {

class CsvSyntax {
 public:
  static constexpr char kQuote = '"';

  explicit CsvSyntax(Scanner& scanner) : scanner_(scanner) {
    while (scanner_.Peek() != '\n' && scanner_.Peek() != '\r') {
      if (columns.size() == kMostColumns) scanner_.Fail("the header has more than 4096 columns");
      if (!columns.empty()) scanner_.Expect(',');
      scanner_.Expect(kQuote);
      columns.push_back(scanner_.ReadName(kQuote, true));
    }
    EndRow();
  }

  bool BeginRow() { return scanner_.Peek() != Scanner::kEnd; }

  Literal BeginValue(size_t column) {
    if (column > 0) scanner_.Expect(',');
    if (scanner_.Accept(kQuote)) return Literal::kString;
    if (!scanner_.Accept('\\')) return Literal::kNumber;
    scanner_.Expect('N');
    return Literal::kNull;
  }

  static void EndValue() {}

  void EndRow() {
    scanner_.Accept('\r');
    if (!scanner_.Accept('\n')) scanner_.FailExpecting("the end of the line");
  }

  std::vector<std::string> columns;

 private:
  Scanner& scanner_;
};

}  // namespace

std::unique_ptr<RowSource> OpenCsvRows(Source& input, std::string name, Buffer& scratch) {
  return std::make_unique<TextRowSource<CsvSyntax>>(input, std::move(name), scratch);
}

}  // namespace headroom
