// Reads INSERT statements as data. Nothing in the file is ever sent to a server as SQL.

#include <cctype>

#include "engine/format/text_row_source.h"

namespace headroom {
namespace {

class SqlSyntax {
 public:
  static constexpr char kQuote = '\'';

  SqlSyntax(Scanner& scanner, std::vector<std::string> unlisted)
      : scanner_(scanner), unlisted_(std::move(unlisted)) {
    if (auto header = ReadInsertHeader()) {
      columns = std::move(*header);
      in_statement_ = true;
    }
  }

  bool BeginRow() {
    if (!in_statement_) {
      const auto header = ReadInsertHeader();
      if (!header) return false;
      if (*header != columns)
        scanner_.Fail("this INSERT lists other columns than the file's first");
      in_statement_ = true;
    }
    SkipSpace();
    scanner_.Expect('(');
    return true;
  }

  Literal BeginValue(size_t column) {
    if (column > 0) scanner_.Expect(',');
    converted_ = false;
    switch (scanner_.Peek()) {
      case '\'':
        scanner_.Get();
        return Literal::kString;
      case 'N':
        scanner_.ExpectText("NULL");
        return Literal::kNull;
      case 'x':
        scanner_.ExpectText("x'");
        return Literal::kHex;
      case 'C':
        scanner_.ExpectText("CONVERT('");
        converted_ = true;
        return Literal::kString;
      default:
        return Literal::kNumber;
    }
  }

  void EndValue() {
    if (converted_) scanner_.ExpectText(" USING UTF8MB4)");
  }

  void EndRow() {
    scanner_.Expect(')');
    in_statement_ = !scanner_.Accept(';');
    if (in_statement_ && !scanner_.Accept(',')) scanner_.FailExpecting(", or ;");
  }

  std::vector<std::string> columns;

 private:
  void SkipSpace() {
    while (std::isspace(scanner_.Peek()) != 0) scanner_.Get();
  }

  // The settings at the top of a file are comments, each followed by a semicolon.
  void SkipComments() {
    for (SkipSpace(); scanner_.Accept('/'); SkipSpace()) {
      scanner_.Expect('*');
      for (int c = scanner_.Get(); c != '*' || !scanner_.Accept('/'); c = scanner_.Get()) {
        if (c == Scanner::kEnd) scanner_.Fail("the file ends inside a comment");
      }
      scanner_.Accept(';');
    }
  }

  std::string ReadName() {
    scanner_.Expect('`');
    return scanner_.ReadName('`', false);
  }

  std::optional<std::vector<std::string>> ReadInsertHeader() {
    SkipComments();
    if (scanner_.Peek() == 'S') {  // Dumpling's, from MariaDB.
      scanner_.ExpectText("SET FOREIGN_KEY_CHECKS=0;");
      SkipComments();
    }
    if (scanner_.Peek() == Scanner::kEnd) return std::nullopt;
    scanner_.ExpectText("INSERT INTO ");
    ReadName();
    scanner_.Expect(' ');
    if (scanner_.Peek() == 'V' && !unlisted_.empty()) {
      scanner_.ExpectText("VALUES");
      return unlisted_;
    }
    scanner_.Expect('(');
    std::vector<std::string> names;
    while (!scanner_.Accept(')')) {
      if (names.size() == kMostColumns) scanner_.Fail("it lists more than 4096 columns");
      if (!names.empty()) scanner_.Expect(',');
      names.push_back(ReadName());
    }
    scanner_.ExpectText(" VALUES");
    return names;
  }

  Scanner& scanner_;
  std::vector<std::string> unlisted_;
  bool in_statement_ = false;
  bool converted_ = false;
};

}  // namespace

std::unique_ptr<RowSource> OpenSqlRows(Source& input, std::string name, Buffer& scratch,
                                       std::vector<std::string> columns) {
  return std::make_unique<TextRowSource<SqlSyntax>>(input, std::move(name), scratch,
                                                    std::move(columns));
}

}  // namespace headroom
