#include "engine/load/script/wide_values.h"

#include <utility>

#include "engine/rows/sql_values.h"
#include "engine/rows/text_row_source.h"

namespace headroom {
namespace {

// The literals that mean in a column what their bytes would.
struct AcceptedLiterals {
  bool bytes = true;
  bool numbers = true;
};

class RowSyntax {
 public:
  RowSyntax(Scanner& scanner, const Script* script, const Table* table, const LoadTarget* target)
      : scanner_(scanner),
        values_(scanner, script->reader().backslash_escapes() ? Scanner::Backslash::kSql
                                                              : Scanner::Backslash::kPlain) {
    scanner_.set_line(script->line());
    for (const LoadColumn& load : target->columns) {
      columns.push_back(load.name);
      AcceptedLiterals& takes = takes_.emplace_back();
      if (load.dropped) continue;
      const Column& column = *table->FindColumn(load.name);
      takes.bytes = load.is_string && (load.read_as.empty() || column.kind == ValueKind::kJson);
      takes.numbers = !column.bits && (!load.is_string || column.orderable || column.large);
    }
  }

  bool BeginRow() { return scanner_.Accept('('); }

  bool BeginValue(size_t column) {
    if (!values_.BeginValue(column)) return false;
    const int next = scanner_.Peek();
    const bool is_expression =
        values_.is_number() && std::isdigit(next) == 0 && next != '-' && next != '.';
    if (is_expression || (values_.is_bytes() && !takes_[column].bytes) ||
        (values_.is_number() && !takes_[column].numbers)) {
      throw Error(
          Reason::kUnsupportedDump,
          "{}, line {}: the row is so wide that its values are sent one by one, and that of "
          "{} is not a plain value of the column's type; write it as one",
          scanner_.name(), scanner_.line(), columns[column]);
    }
    return true;
  }

  bool ReadValue(Buffer& out, size_t room) { return values_.ReadValue(out, room); }

  void EndRow() {
    scanner_.SkipSpace();
    scanner_.Expect(')');
  }

  std::vector<std::string> columns;

 private:
  Scanner& scanner_;
  SqlValues values_;
  std::vector<AcceptedLiterals> takes_;
};

}  // namespace

WideValues::WideValues(Script& script, std::string start, const Table& table,
                       const LoadTarget& target, Buffer& scratch,
                       std::function<void(Bytes)> on_width)
    : script_(script),
      text_(std::move(start)),
      unread_(text_),
      on_width_(std::move(on_width)),
      rows_(std::make_unique<TextRowSource<RowSyntax>>(static_cast<Source&>(*this), script.name(),
                                                       scratch, &script, &table, &target)) {}

size_t WideValues::Read(std::span<char> out) {
  if (unread_.empty() && !ended_) {
    text_.clear();
    ended_ = script_.ReadRow(text_, out.size());
    unread_ = text_;
    on_width_(script_.reader().row_width());
  }
  const size_t size = unread_.copy(out.data(), out.size());
  unread_.remove_prefix(size);
  return size;
}

}  // namespace headroom
