// Reads INSERT statements as data. Nothing in the file is ever sent to a server as SQL.

#include <optional>

#include "engine/rows/sql_values.h"
#include "engine/rows/text_row_source.h"

namespace headroom {
namespace {

constexpr int kLongestSetting = 64 * kKiB;

class SqlSyntax {
 public:
  SqlSyntax(Scanner& scanner, std::vector<std::string> unlisted)
      : scanner_(scanner),
        values_(scanner, Scanner::Backslash::kSql),
        unlisted_(std::move(unlisted)) {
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
    scanner_.SkipSpace();
    scanner_.Expect('(');
    return true;
  }

  bool BeginValue(size_t column) { return values_.BeginValue(column); }
  bool ReadValue(Buffer& out, size_t room) { return values_.ReadValue(out, room); }

  void EndRow() {
    scanner_.Expect(')');
    if (scanner_.Accept(',')) return;
    scanner_.SkipSpace();
    in_statement_ = !scanner_.Accept(';');
    if (in_statement_ && !scanner_.Accept(',')) scanner_.FailExpecting(", or ;");
  }

  std::vector<std::string> columns;

 private:
  // The settings at the top of a file are SET statements, mostly inside comments.
  void SkipSettings() {
    for (scanner_.SkipSpace();; scanner_.SkipSpace()) {
      const bool is_comment = scanner_.AcceptText("/*");
      if (!is_comment && !scanner_.AcceptText("SET ")) return;
      for (int bytes = 0; !scanner_.AcceptText(is_comment ? "*/" : ";"); ++bytes) {
        if (scanner_.Get() == Scanner::kEnd) scanner_.Fail("the file ends inside a comment");
        if (bytes == kLongestSetting) scanner_.Fail("a comment is longer than the limit of 64 KiB");
      }
      scanner_.Accept(';');
    }
  }

  std::string ReadName() {
    if (scanner_.Accept('"')) return scanner_.ReadName('"', false);
    scanner_.Expect('`');
    return scanner_.ReadName('`', false);
  }

  // IGNORE and REPLACE say what to do with rows that are there already, which ifExists decides.
  std::optional<std::vector<std::string>> ReadInsertHeader() {
    SkipSettings();
    if (scanner_.Peek() == Scanner::kEnd) return std::nullopt;
    if (!scanner_.AcceptText("REPLACE INTO ") && !scanner_.AcceptText("INSERT IGNORE INTO "))
      scanner_.ExpectText("INSERT INTO ");
    ReadName();
    scanner_.SkipSpace();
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
    scanner_.SkipSpace();
    scanner_.ExpectText("VALUES");
    return names;
  }

  Scanner& scanner_;
  SqlValues values_;
  std::vector<std::string> unlisted_;
  bool in_statement_ = false;
};

}  // namespace

std::unique_ptr<RowSource> OpenSqlRows(Source& input, std::string name, Buffer& scratch,
                                       std::vector<std::string> columns) {
  return std::make_unique<TextRowSource<SqlSyntax>>(input, std::move(name), scratch,
                                                    std::move(columns));
}

}  // namespace headroom
