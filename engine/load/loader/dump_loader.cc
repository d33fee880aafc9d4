#include "engine/load/loader/dump_loader.h"

#include <limits>

#include "engine/base/clock.h"
#include "engine/base/locate.h"
#include "engine/dumpfile/layout.h"
#include "engine/load/plan/definitions/collations.h"
#include "engine/load/plan/row_costs.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/keys.h"
#include "engine/sql/dialect/in_database.h"

namespace headroom {
namespace {

Loader::Options OptionsFor(const Manifest& manifest, bool may_load_data) {
  if (!manifest.foreign)
    return {.compression = manifest.compression, .may_load_data = may_load_data};
  return {.decompressor_memory = manifest.foreign->decompressor_memory,
          .time_zone = manifest.foreign->time_zone,
          .may_load_data = may_load_data};
}

template <typename Take>
void PassRow(size_t columns, Take take, RowSink& sink) {
  sink.BeginRow();
  for (size_t column = 0; column < columns; ++column) {
    Piece piece = take();
    if (piece.null) {
      sink.Null();
      continue;
    }
    sink.BeginValue();
    for (; piece.continues; piece = take()) sink.Append(piece.bytes);
    sink.Append(piece.bytes);
    sink.EndValue();
  }
  sink.EndRow();
}

class LongestValue final : public RowSink {
 public:
  Bytes bytes() const { return longest_; }

  void BeginRow() override {}
  void EndRow() override {}
  void Null() override {}
  void Value(std::string_view value) override {
    longest_ = std::max<Bytes>(longest_, std::ssize(value));
  }
  void BeginValue() override { present_ = 0; }
  void Append(std::string_view piece) override { present_ += std::ssize(piece); }
  void EndValue() override { longest_ = std::max(longest_, present_); }

 private:
  Bytes present_ = 0;
  Bytes longest_ = 0;
};

void RequireRows(const DataFile& file, int64_t rows) {
  if (rows == file.rows) return;
  throw Error(Reason::kDumpDamaged, "{} holds {} where the manifest says {}", file.stored.name,
              Count(rows, "row"), file.rows);
}

}  // namespace

DumpLoader::DumpLoader(Attempt& attempt, ServerLink& link, const Storage& storage,
                       const Manifest& manifest, bool may_load_data)
    : Loader(attempt, link, storage, OptionsFor(manifest, may_load_data)),
      manifest_(manifest),
      fitter_(link.dialect(), attempt.request().import.collations,
              {.lacks_latin1 = TranscodesLatin1(),
               .omits_general_collation = OmitsGeneralCollation(manifest.server_version)}) {}

void DumpLoader::VerifyFiles(const DumpedTable& table) {
  if (!table.schema.name.empty()) reader_.Verify(table.schema);
  for (const DataFile& file : table.files) reader_.Verify(file.stored);
}

Cost DumpLoader::WidestRowCost(const DataFile& file) {
  return WideCost(file.widest_row, "the widest row of " + file.stored.name);
}

void DumpLoader::RequireValuesFit(const DumpedTable& table, const DataFile& file) {
  if (file.widest_row <= link_.max_allowed_packet() || UsesLoadData()) return;
  LongestValue longest;
  ReadRows(*OpenDataFile(table, file), longest);
  if (longest.bytes() <= link_.max_allowed_packet()) return;
  throw Error(Reason::kRowTooLarge,
              "{} has a value of {}, which is larger than the server's max_allowed_packet of {}; "
              "raise that, or turn local_infile on",
              file.stored.name, FormatSize(longest.bytes()),
              FormatSize(link_.max_allowed_packet()));
}

FittedDefinition DumpLoader::ReadTableDefinition(const DumpedTable& table) {
  return fitter_.Table(connection(),
                       table.create.empty() ? ReadCreateStatement(table.schema) : table.create);
}

FittedDefinition DumpLoader::ReadDatabaseDefinition(const DumpedDatabase& database) {
  return fitter_.Database(connection(), database.create.empty()
                                            ? ReadCreateStatement(database.schema)
                                            : database.create);
}

// Dumpling's text is UTF-8 already.
bool DumpLoader::TranscodesLatin1() const {
  return (!manifest_.foreign || manifest_.foreign->raw_text) &&
         link_.dialect().NeedsLatin1Transcoded(manifest_.dialect);
}

// A resumed import would never revisit rows that came from a damaged file.
std::unique_ptr<RowSource> DumpLoader::OpenDataFile(const DumpedTable& table,
                                                    const DataFile& file) {
  reader_.Verify(file.stored);
  reader_.Open(file.stored.name);
  if (table.open_rows) return table.open_rows(reader_, file.stored.name, read_ahead_);
  return OpenRows(manifest_.format, reader_, file.stored.name, read_ahead_);
}

void DumpLoader::ReadRows(RowSource& source, RowSink& sink) {
  for (batch_.Clear();; batch_.Clear()) {
    ThrowIfStopped(attempt_.stop());
    source.Fill(batch_, std::numeric_limits<int64_t>::max());
    if (batch_.rows() == 0 && !batch_.open()) return;
    RowBatch::Cursor cursor(batch_);
    for (int64_t row = 0; row < batch_.rows(); ++row) {
      cursor.TakeLine();
      PassRow(
          source.columns().size(), [&] { return cursor.TakePiece(); }, sink);
    }
    if (!batch_.open()) continue;
    batch_.DropWholeRows();
    WideRow row(batch_, source);
    PassRow(
        source.columns().size(), [&] { return row.Take(); }, sink);
  }
}

LoadTarget DumpLoader::Match(const TableImport& table, const Table& target,
                             const std::vector<std::string>& columns) const {
  const DumpedTable& source = table.source;
  LoadTarget load = LoadTarget::For(target, columns, source.charsets, table.dropped_columns);
  if (TranscodesLatin1()) load.TranscodeLatin1(source.charsets);
  if (link_.dialect().NeedsLatin1AsSent(manifest_.dialect)) load.ReadLatin1AsSent(source.charsets);
  if (link_.traits().misreads_bit_strings) load.SendBitsAsNumbers(target);
  // A generated value may be rounded, as it was at the source. The dump's own values fit, since
  // its definition has been compared with the table's.
  load.ignores_notes = target.generates_columns && !source.schema.name.empty();
  return load;
}

void DumpLoader::LoadFile(TableImport& table, size_t file) try {
  const TableCheckpoint& checkpoint = table.checkpoint;
  const DataFile& data = table.source.files[file];
  const std::string& name = data.stored.name;
  const int64_t& position = table.counted_rows[file];
  attempt_.tracker().AddEarlier(table.CountUpTo(file, checkpoint.ReadPosition(connection(), file)));
  if (position == data.rows) return;

  const auto source = OpenDataFile(table.source, data);
  RowSender sender = SenderFor(table, *source, name);

  for (Skip(*source, position);; batch_.Clear()) {
    source->Fill(batch_, std::numeric_limits<int64_t>::max());
    if (batch_.rows() == 0 && !batch_.open()) break;
    if (batch_.rows() > 0)
      Commit(table, file, batch_.rows(), BatchCost(table, sender.target()),
             [&] { return sender.Send(batch_); });
    if (!batch_.open()) continue;
    batch_.DropWholeRows();
    WideRow row(batch_, *source);
    const Bytes bytes = std::min(row.bytes().value_or(data.widest_row), data.widest_row);
    const Bytes parsing = ParsingCostOfOpenRow(batch_, sender.target(), bytes);
    Commit(table, file, 1, WideCost(bytes, "a row of " + name, parsing),
           [&] { return sender.Send(row); });
  }
  RequireRows(data, position);
} catch (Error& error) {
  error.Locate({.file = table.source.files[file].stored.name});
  throw;
}

void DumpLoader::LoadAll(TableImport& table) {
  const DumpedTable& dumped = table.source;
  connection().Execute("BEGIN");
  std::vector<int64_t> ends(dumped.files.size());
  std::ranges::transform(dumped.files, ends.begin(), &DataFile::rows);
  if (!table.checkpoint.TryBeginLoading(connection(), ends)) throw CheckpointMoved{};
  for (const DataFile& data : dumped.files) {
    const InDatabase in_database(connection(), link_.dialect(), table.load_name.database);
    Locating({.file = data.stored.name}, [&] { SendFile(table, data); });
  }
  connection().Execute("COMMIT");
  for (size_t file = 0; file < dumped.files.size(); ++file)
    attempt_.Advance(table.CountUpTo(file, dumped.files[file].rows));
}

void DumpLoader::SendFile(const TableImport& table, const DataFile& data) {
  const auto source = OpenDataFile(table.source, data);
  RowSender sender = SenderFor(table, *source, data.stored.name);
  int64_t rows = 0;
  for (batch_.Clear();; batch_.Clear()) {
    source->Fill(batch_, std::numeric_limits<int64_t>::max());
    if (batch_.open()) {
      throw Error(Reason::kDumpDamaged, "{} has a wider row than the manifest says",
                  data.stored.name);
    }
    if (batch_.rows() == 0) break;
    sender.Send(batch_);
    rows += batch_.rows();
  }
  RequireRows(data, rows);
}

RowSender DumpLoader::SenderFor(const TableImport& table, const RowSource& source,
                                const std::string& file) {
  const Table target = DescribeColumns(connection(), link_.dialect(), table.load_name);
  LoadTarget load = Match(table, target, source.columns());
  load.duplicates =
      HandleDuplicates(attempt_.request().import, connection(), table, load.SentColumns());
  return MakeSender(std::move(load), file);
}

// Parsing JSON and filling FULLTEXT indexes take many small blocks, which the allocator keeps for
// the session.
Cost DumpLoader::BatchCost(const TableImport& table, const LoadTarget& target) const {
  const Bytes extra = ParsingCost(batch_, target) + table.FulltextCostOf(batch_.bytes());
  return {.bytes = link_.planner().NarrowCost().bytes + extra,
          .retained = link_.planner().costs().retains_memory ? extra : 0};
}

void DumpLoader::Skip(RowSource& source, int64_t rows) {
  for (batch_.Clear(); rows > 0; batch_.Clear()) {
    source.Fill(batch_, rows);
    rows -= batch_.rows();
    if (batch_.open()) {
      batch_.DropWholeRows();
      for (WideRow row(batch_, source); !row.done();) row.Take();
      --rows;
    } else if (batch_.rows() == 0) {
      return;
    }
  }
}

// The compare-and-swap comes first, so that a rival waits on its row lock before sending anything.
// A table that cannot roll back is loaded whole under its lock, and a server with GTIDs refuses a
// transaction that writes to such a table and to the checkpoint.
void DumpLoader::Commit(TableImport& table, size_t file, int64_t rows, const Cost& cost,
                        const std::function<Duplicates()>& send) {
  const int64_t from = table.counted_rows[file];
  const auto ticket = session().Admit(cost);
  const auto send_in_database = [&] {
    const InDatabase in_database(connection(), link_.dialect(), table.load_name.database);
    return send();
  };
  if (!table.transactional) send_in_database();
  connection().Execute("BEGIN");
  if (!table.checkpoint.TryAdvance(connection(), file, from, from + rows)) throw CheckpointMoved{};
  if (table.transactional) table.checkpoint.AddDuplicates(connection(), file, send_in_database());
  connection().Execute("COMMIT");
  attempt_.Advance(table.CountUpTo(file, from + rows));
}

}  // namespace headroom
