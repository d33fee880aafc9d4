#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "engine/load/loader/wide_row.h"
#include "engine/rows/row_source.h"
#include "engine/rows/row_writer.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

using Values = std::vector<std::optional<std::string>>;

void AddPiece(const Piece& piece, std::optional<std::string>& value) {
  if (!piece.null) value = value.value_or("") + std::string(piece.bytes);
}

// With buffers this small, every token straddles a boundary and most rows are wide.
std::vector<Values> ReadRows(Format format, Source& input, Bytes scratch_bytes = 20,
                             Bytes row_bytes = 16) {
  Budget budget(kGiB);
  Buffer scratch(budget, scratch_bytes, "");
  RowBatch batch(budget, 64, row_bytes);
  const auto source = OpenRows(format, input, "file", scratch);
  const size_t columns = source->columns().size();
  std::vector<Values> rows;
  for (source->Fill(batch, 99); batch.rows() > 0 || batch.open();
       batch.Clear(), source->Fill(batch, 99)) {
    RowBatch::Cursor cursor(batch);
    for (int64_t i = 0; i < batch.rows(); ++i) {
      cursor.TakeLine();
      for (auto& value : rows.emplace_back(columns)) AddPiece(cursor.TakePiece(), value);
    }
    if (!batch.open()) continue;
    batch.DropWholeRows();
    rows.emplace_back(columns);
    for (WideRow row(batch, *source); !row.done();) {
      auto& value = rows.back()[row.column()];
      AddPiece(row.Take(), value);
    }
  }
  return rows;
}

std::optional<std::string> AnyValue(ValueKind kind) {
  if (*rc::gen::inRange(0, 5) == 0) return std::nullopt;
  if (kind == ValueKind::kNumber) return fmt::to_string(*rc::gen::arbitrary<double>());
  const std::string awkward("\0\n\r\t\\'\",;)N\x1A", 12);
  return *rc::gen::container<std::string>(
      rc::gen::oneOf(rc::gen::elementOf(awkward), rc::gen::arbitrary<char>()));
}

void WriteAtOnce(const Values& row, RowWriter& writer) {
  std::vector<const char*> values;
  std::vector<unsigned long> lengths;
  for (const auto& value : row) {
    values.push_back(value ? value->data() : nullptr);
    lengths.push_back(value ? value->size() : 0);
  }
  writer.Values(Row(values.data(), lengths.data(), row.size()));
}

RC_GTEST_PROP(Rows, AreReadAsTheyWereWritten, ()) {
  const Format format = *rc::gen::element(Format::kSql, Format::kCsv);
  const auto compression =
      *rc::gen::element(Compression::kZstd, Compression::kGzip, Compression::kNone);
  Table table{.name = {"d", "t`\n"}};
  for (int i = *rc::gen::inRange(0, 6); i > 0; --i) {
    table.columns.push_back({.name = fmt::format("c`\"\\{}", i),
                             .kind = *rc::gen::element(ValueKind::kNumber, ValueKind::kText,
                                                       ValueKind::kBinary, ValueKind::kJson)});
  }
  std::vector<Values> rows(*rc::gen::inRange(1, 12));
  for (Values& row : rows) {
    for (const Column& column : table.columns) row.push_back(AnyValue(column.kind));
  }

  const TemporaryFolder folder;
  const auto storage = OpenStorage(folder.path());
  Budget budget(kGiB);
  PackedWriter packed(*storage, compression, budget);
  RowWriter writer(format, packed, budget);
  writer.Open("file", table);
  for (const Values& row : rows) {
    writer.BeginRow();
    if (*rc::gen::arbitrary<bool>()) {
      WriteAtOnce(row, writer);
    } else {
      for (const auto& value : row) value ? writer.Value(*value) : writer.Null();
    }
    writer.EndRow();
  }
  const DataFile file = writer.Finish();

  PackedReader reader(*storage, compression, budget);
  reader.Verify(file.stored);
  reader.Open(file.stored.name);
  RC_ASSERT(file.rows == std::ssize(rows));
  RC_ASSERT(
      (ReadRows(format, reader, *rc::gen::inRange(20, 40), *rc::gen::inRange(9, 400)) == rows));
}

TEST(Rows, MalformedTextNamesItsLine) {
  const std::string insert = "/*x*/;\nINSERT INTO `t` (`a`,`b`) VALUES\n(1,2),\n";
  const std::string header = "\"a\",\"b\"\n1,2\n";
  const std::vector<std::tuple<Format, std::string, std::string>> cases = {
      {Format::kSql, "DROP TABLE t;", "line 1: expected INSERT INTO"},
      {Format::kSql, "/* open", "line 1: the file ends inside a comment"},
      {Format::kSql, insert, "line 4: expected '(', found the end of the file"},
      {Format::kSql, insert + "(1,'open", "line 4: the file ends inside a quoted value"},
      {Format::kSql, insert + "(1,SLEEP(9));", "line 4: expected a value, found 'S'"},
      {Format::kSql, insert + "(1,x'6g');", "line 4: a hexadecimal literal"},
      {Format::kSql, insert + "(1,2,3);", "line 4: expected ')', found ','"},
      {Format::kSql, insert + "(1,2);\nINSERT INTO `t` (`b`,`a`) VALUES\n",
       "line 5: this INSERT lists other"},
      {Format::kCsv, "", "line 1: expected '\"', found the end of the file"},
      {Format::kCsv, header + "1\n", "line 3: expected ',', found the end of the line"},
      {Format::kCsv, header + "1,23", "line 3: expected the end of the line"},
      {Format::kCsv, header + "1," + std::string(600, '1'), "line 3: a number is longer"},
  };
  for (const auto& [format, text, message] : cases) {
    StringSource input(text);
    const auto read = [&input, kind = format] { ReadRows(kind, input); };
    EXPECT_THAT(read, Fails(Reason::kDumpDamaged, "file, " + message));
  }
}

TEST(PackedFile, LeavesNothingUnlessFinishedAndNoticesACut) {
  const TemporaryFolder folder;
  const auto storage = OpenStorage(folder.path());
  Budget budget(kGiB);
  for (const Compression compression : {Compression::kZstd, Compression::kGzip}) {
    PackedWriter writer(*storage, compression, budget);
    writer.Open("abandoned");
    writer.Write("some rows");
    writer.Open("file");
    const StoredFile file = writer.Finish("all rows");
    EXPECT_THAT(storage->List(), testing::ElementsAre(testing::Pair(file.name, file.size)));

    std::filesystem::resize_file(folder.path() / file.name, file.size - 1);
    PackedReader reader(*storage, compression, budget);
    EXPECT_THAT([&] { reader.Verify(file); }, Fails(Reason::kDumpDamaged, "checksum"));
    reader.Open(file.name);
    EXPECT_THAT([&] { ReadAll(reader, file.name, kKiB); },
                Fails(Reason::kDumpDamaged, "cut short"));
    storage->Remove(file.name);
  }
}

TEST(PackedFile, GivesNoByteOfAFileThatHasChangedWhateverItsSize) {
  const TemporaryFolder folder;
  const auto storage = OpenStorage(folder.path());
  Budget budget(kGiB);
  PackedWriter writer(*storage, Compression::kNone, budget);
  PackedReader reader(*storage, Compression::kNone, budget);
  for (Bytes power = 1; power <= kMiB; power *= 2) {
    for (const Bytes size : {power - 1, power}) {
      const std::string text(size, 'x');
      writer.Open("file");
      const StoredFile file = writer.Finish(text);
      reader.OpenVerified(file);
      EXPECT_EQ(ReadAll(reader, file.name, 2 * kMiB), text);
      std::filesystem::resize_file(folder.path() / file.name, size + 1);
      EXPECT_THAT([&] { reader.OpenVerified(file); }, Fails(Reason::kDumpDamaged, "checksum"));
    }
  }
}

}  // namespace
}  // namespace headroom
