#include "engine/rows/row_writer.h"

#include <algorithm>

#include "engine/sql/catalog/history.h"

namespace headroom {
namespace {

constexpr Bytes kTextBlock = 256 * kKiB;
constexpr size_t kLeastRoom = 4 * kKiB;
constexpr Bytes kDumpStatementBytes = 1'000'000;

// This header is for the `mysql` client. Our import and Lightning take their settings from
// elsewhere.
constexpr std::string_view kSqlHeader =
    "/*!40014 SET FOREIGN_KEY_CHECKS=0*/;\n/*!40101 SET NAMES binary*/;\n"
    "/*!40103 SET TIME_ZONE='+00:00'*/;\n"
    "/*!40101 SET SQL_MODE='NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'*/;\n";

}  // namespace

struct RowWriter::Spelling {
  std::string_view before;
  std::string_view after;
  const Escapes* escapes;  // It is null for hexadecimal.
};

RowWriter::RowWriter(Format format, PackedWriter& out, Budget& budget)
    : format_(format), out_(out), text_(budget, kTextBlock, "an encoding buffer") {}

void RowWriter::Open(const std::string& name, const Table& table) {
  out_.Open(name);
  text_.Clear();
  spellings_.clear();
  for (const Column& column : table.columns) spellings_.push_back(&SpellingOf(column));
  file_ = {};
  if (format_ == Format::kSql) {
    Put(kSqlHeader);
    if (table.with_history) Put(fmt::format("/*M!101100 SET {}*/;\n", kInsertsHistory));
    insert_ = fmt::format("INSERT INTO {} ({}) VALUES\n", QuoteName(table.name.table),
                          QuoteNames(table.ColumnNames()));
    return;
  }
  for (const Column& column : table.columns) {
    Put(&column == table.columns.data() ? "\"" : ",\"");
    if (text_.room() < 2 * column.name.size()) Flush();
    AppendEscaped(text_, column.name, kCsvEscapes);
    Put("\"");
  }
  Put("\n");
}

DataFile RowWriter::Finish() {
  if (format_ == Format::kSql && file_.rows > 0) Put(";\n");
  file_.bytes = bytes();
  file_.stored = out_.Finish(text_.view());
  text_.Clear();
  return file_;
}

void RowWriter::BeginRow() {
  column_ = 0;
  row_bytes_ = 0;
  if (format_ == Format::kCsv) return;
  if (file_.rows > 0 && bytes() - statement_start_ < kDumpStatementBytes) {
    Put(",\n(");
    return;
  }
  if (file_.rows > 0) Put(";\n");
  statement_start_ = bytes();
  Put(insert_);
  Put("(");
}

void RowWriter::EndRow() {
  Put(format_ == Format::kSql ? ")" : "\n");
  ++file_.rows;
  file_.widest_row = std::max(file_.widest_row, row_bytes_);
}

// Most values are bare or in plain quotes, and fit the buffer, so that they need one check.
void RowWriter::Values(const Row& row) {
  while (column_ < spellings_.size()) {
    if (row.IsNull(column_)) {
      Null();
      continue;
    }
    const std::string_view bytes = row[column_];
    const Spelling& spelling = *spellings_[column_];
    if (spelling.before.size() > 1 || text_.room() < 2 * bytes.size() + 3) {
      Value(bytes);
      continue;
    }
    char* const start = text_.spare().data();
    char* out = start;
    if (column_++ > 0) *out++ = ',';
    if (!spelling.before.empty()) *out++ = spelling.before[0];
    out = spelling.escapes->Write(bytes, out);
    if (!spelling.after.empty()) *out++ = spelling.after[0];
    text_.Grow(out - start);
    row_bytes_ += std::ssize(bytes);
  }
}

void RowWriter::Null() {
  if (column_++ > 0) Put(",");
  Put(format_ == Format::kSql ? "NULL" : "\\N");
}

void RowWriter::BeginValue() {
  if (column_ > 0) Put(",");
  Put(spellings_[column_]->before);
}

void RowWriter::Append(std::string_view bytes) {
  row_bytes_ += std::ssize(bytes);
  const Escapes* escapes = spellings_[column_]->escapes;
  while (!bytes.empty()) {
    if (text_.room() < kLeastRoom) Flush();
    const std::string_view part = bytes.substr(0, text_.room() / 2);
    if (escapes == nullptr) {
      AppendHex(text_, part);
    } else {
      AppendEscaped(text_, part, *escapes);
    }
    bytes.remove_prefix(part.size());
  }
}

void RowWriter::EndValue() { Put(spellings_[column_++]->after); }

const RowWriter::Spelling& RowWriter::SpellingOf(const Column& column) const {
  static constexpr Spelling kBare{"", "", &kSqlEscapes};
  static constexpr Spelling kCsvString{"\"", "\"", &kCsvEscapes};
  static constexpr Spelling kSqlString{"'", "'", &kSqlEscapes};
  static constexpr Spelling kSqlHex{"x'", "'", nullptr};
  // Under SET NAMES binary, these types would refuse or misread a plain string.
  static constexpr Spelling kSqlUtf8{"CONVERT('", "' USING UTF8MB4)", &kSqlEscapes};

  const ValueKind kind = column.kind;
  if (kind == ValueKind::kNumber || kind == ValueKind::kFloat) return kBare;
  if (format_ == Format::kCsv) return kCsvString;
  // Hexadecimal digits would double what is written, compressed and parsed of a BLOB.
  if (kind == ValueKind::kBinary && (!column.large || column.vector)) return kSqlHex;
  return kind == ValueKind::kJson || kind == ValueKind::kSpelled ? kSqlUtf8 : kSqlString;
}

inline void RowWriter::Put(std::string_view text) {
  while (text.size() > text_.room()) {
    const size_t fitting = text_.room();
    text_.Append(text.substr(0, fitting));
    text.remove_prefix(fitting);
    Flush();
  }
  text_.Append(text);
}

void RowWriter::Flush() {
  out_.Write(text_.view());
  file_.bytes = bytes();
  text_.Clear();
}

}  // namespace headroom
