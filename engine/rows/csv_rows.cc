// Reads a dump's CSV: a quoted header, backslash escapes, bare numbers and \N for NULL.

#include "engine/rows/text_row_source.h"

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

  bool BeginValue(size_t column) {
    if (column > 0) scanner_.Expect(',');
    quoted_ = scanner_.Accept(kQuote);
    if (quoted_ || !scanner_.Accept('\\')) return true;
    scanner_.Expect('N');
    return false;
  }

  bool ReadValue(Buffer& out, size_t room) {
    if (quoted_) return scanner_.ReadString(kQuote, Scanner::Backslash::kLoadData, out, room);
    scanner_.ReadNumber(out, RowBatch::kSmallValue);
    return true;
  }

  void EndRow() {
    scanner_.Accept('\r');
    if (!scanner_.Accept('\n')) scanner_.FailExpecting("the end of the line");
  }

  std::vector<std::string> columns;

 private:
  Scanner& scanner_;
  bool quoted_ = false;
};

}  // namespace

std::unique_ptr<RowSource> OpenCsvRows(Source& input, std::string name, Buffer& scratch) {
  return std::make_unique<TextRowSource<CsvSyntax>>(input, std::move(name), scratch);
}

}  // namespace headroom
