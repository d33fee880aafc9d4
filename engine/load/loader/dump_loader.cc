#include "engine/load/loader/dump_loader.h"

#include <limits>

#include "engine/base/locate.h"
#include "engine/dumpfile/layout.h"
#include "engine/load/plan/definitions/collations.h"
#include "engine/load/plan/row_costs.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/keys.h"
#include "engine/sql/catalog/shown_columns.h"
#include "engine/sql/dialect/in_database.h"

namespace headroom {
namespace {

bool CreatesTables(const Attempt& attempt, const Manifest& manifest) {
  return manifest.content != Content::kData &&
         !KeepsDefinitions(attempt.request().import.if_exists);
}

Loader::Options OptionsFor(const Attempt& attempt, const ServerLink& link, const Manifest& manifest,
                           bool may_load_data) {
  Loader::Options options{.may_load_data = may_load_data};
  if (manifest.foreign) {
    options.decompressor_memory = manifest.foreign->decompressor_memory;
    options.time_zone = manifest.foreign->time_zone;
  } else {
    options.compression = manifest.compression;
  }
  // A table that was there has its own rules.
  if (CreatesTables(attempt, manifest)) options.settings = link.traits().restore_settings;
  if (manifest.HasHistory()) options.settings.emplace_back(kInsertsHistory);
  return options;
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
    : Loader(attempt, link, storage, OptionsFor(attempt, link, manifest, may_load_data)),
      manifest_(manifest),
      fitter_(link.dialect(), attempt.request().import.collations,
              {.lacks_latin1 = TranscodesLatin1(),
               .omits_general_collation = OmitsGeneralCollation(manifest.server_version)}) {}

void DumpLoader::VerifyFiles(const DumpedTable& table) {
  if (!table.schema.name.empty()) reader_.Verify(table.schema);
  for (const DataFile& file : table.files) reader_.Verify(file.stored);
}

Cost DumpLoader::WidestRowCost(const DataFile& file) {
  return PlanWide(file.widest_row, "the widest row of " + file.stored.name).cost;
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
  reader_.OpenVerified(file.stored);
  if (table.open_rows) return table.open_rows(reader_, file.stored.name, read_ahead_);
  return OpenRows(manifest_.format, reader_, file.stored.name, read_ahead_);
}

LoadTarget DumpLoader::Match(const TableImport& table, const Table& target,
                             const std::vector<std::string>& columns) const {
  const DumpedTable& source = table.source;
  LoadTarget load = LoadTarget::For(target, columns, source.charsets, table.dropped_columns);
  if (TranscodesLatin1()) load.TranscodeLatin1(source.charsets);
  if (link_.dialect().NeedsLatin1AsSent(manifest_.dialect)) load.ReadLatin1AsSent(source.charsets);
  if (link_.traits().misreads_bit_strings) load.SendBitsAsNumbers(target);
  // The table's expressions may adjust values, as they did at the source. Notes are off only where
  // the values that are sent are known to fit. Where LOAD DATA may spoil them all the same, its
  // warnings do not say which column they are about.
  const bool is_defined = !source.schema.name.empty();
  const bool is_own = is_defined && CreatesTables(attempt_, manifest_);
  load.ignores_notes = (is_own && target.generated_columns > 0) ||
                       (manifest_.foreign && manifest_.foreign->values_fit);
  load.adjusts_generated =
      (target.generated_columns > 0 ? is_defined : is_own && !manifest_.foreign) &&
      !link_.traits().unreliable_load_data;
  // Another tool's dump names no server, but the JSON of a table that it defines is as printed.
  if (manifest_.dialect == kMysql || manifest_.dialect == kTidb || !source.schema.name.empty())
    load.json_numbers = link_.traits().json_numbers;
  if (table.with_history)
    load.columns.back().replaces = {manifest_.end_of_time, ReadEndOfTime(link_.control())};
  return load;
}

void DumpLoader::LoadFile(TableImport& table, size_t file) try {
  const TableCheckpoint& checkpoint = table.checkpoint;
  const DataFile& data = table.source.files[file];
  const int64_t& position = table.counted_rows[file];
  attempt_.tracker().AddEarlier(table.CountUpTo(file, checkpoint.ReadPosition(connection(), file)));
  if (position == data.rows) return;

  const auto source = OpenDataFile(table.source, data);
  RowSender sender = MakeSender(TargetFor(table, source->columns()), data.stored.name);
  for (Skip(*source, position);; batch_.Clear()) {
    source->Fill(batch_, NextBatchRows(table));
    if (batch_.rows() == 0 && !batch_.open()) break;
    if (batch_.rows() > 0)
      LoadNext(table, file, batch_.rows(), BatchCost(table, batch_, sender.target()),
               [&] { return sender.Send(batch_); });
    if (batch_.open()) LoadOpenRow(table, file, *source, batch_, sender);
  }
  RequireRows(data, position);
} catch (Error& error) {
  error.Locate({.file = table.source.files[file].stored.name});
  throw;
}

// Where the decimals of a row that outgrows the batch are is known only once it has been sent. It
// is then sent again, which the few such rows of one file can afford.
void DumpLoader::LoadOpenRow(TableImport& table, size_t file, RowSource& source, RowBatch& batch,
                             RowSender& sender) {
  const DataFile& data = table.source.files[file];
  batch.DropWholeRows();
  WideRow row(batch, source);
  const Bytes bytes = std::min(row.bytes().value_or(data.widest_row), data.widest_row);
  const Bytes parsing = ParsingCostOfOpenRow(batch, sender.target(), bytes);
  const std::pair place(&data, table.counted_rows[file]);
  const RowDecimals decimals = resent_row_ == place ? resent_decimals_ : sender.DecimalsOf(row);
  const WideSend send = PlanWide(bytes, "a row of " + data.stored.name, parsing);
  try {
    LoadNext(table, file, 1, send.cost, [&] {
      return sender.Send(row, send.path, decimals, /*may_roll_back=*/table.transactional);
    });
  } catch (const DecimalsFound& found) {
    resent_row_ = place;
    resent_decimals_ = found.decimals;
    throw StartAgain{};
  }
}

// A catalog query would take the server a twentieth of a small table's time. Our own dump of UTF-8
// needs no character set converted, so its definition tells enough.
Table DumpLoader::DescribeCreated(const TableImport& table, const Tokens& create) {
  if (manifest_.foreign || !table.source.charsets.empty() ||
      !attempt_.request().import.collations.empty())
    return Describe(table);
  const auto plain = PlainColumnsIn(create);
  if (!plain || std::ranges::any_of(*plain, IsGeometryType, &ShownColumn::type))
    return Describe(table);
  Table described{.name = table.load_name};
  for (const ShownColumn& shown : *plain) AddShown(described, shown);
  return described;
}

void DumpLoader::LoadAll(TableImport& table, const Tokens& create) {
  const DumpedTable& dumped = table.source;
  connection().Execute("BEGIN");
  std::vector<int64_t> ends(dumped.files.size());
  std::ranges::transform(dumped.files, ends.begin(), &DataFile::rows);
  if (!table.checkpoint.TryBeginLoading(connection(), ends)) throw CheckpointMoved{};
  if (!dumped.files.empty()) {
    const InDatabase in_database(connection(), link_.dialect(), table.load_name.database);
    const Table target = DescribeCreated(table, create);
    for (const DataFile& data : dumped.files)
      Locating({.file = data.stored.name}, [&] { SendFile(table, target, data); });
  }
  connection().Execute("COMMIT");
  for (size_t file = 0; file < dumped.files.size(); ++file)
    attempt_.Advance(table.CountUpTo(file, dumped.files[file].rows));
}

void DumpLoader::SendFile(const TableImport& table, const Table& target, const DataFile& data) {
  const auto source = OpenDataFile(table.source, data);
  RowSender sender = MakeSender(TargetFor(table, target, source->columns()), data.stored.name);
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

Table DumpLoader::Describe(const TableImport& table) {
  Table target = DescribeColumns(connection(), link_.dialect(), table.load_name);
  if (table.with_history) IncludeHistory(connection(), target);
  return target;
}

LoadTarget DumpLoader::TargetFor(const TableImport& table, const Table& target,
                                 const std::vector<std::string>& columns) {
  LoadTarget load = Match(table, target, columns);
  load.duplicates =
      HandleDuplicates(attempt_.request().import, connection(), table, load.SentColumns());
  return load;
}

Cost DumpLoader::BatchCost(const TableImport& table, const RowBatch& batch,
                           const LoadTarget& target) const {
  return link_.planner().BatchCost(table.shape, batch.bytes(), ParsingCost(batch, target));
}

// A rest does not help if one commit alone is too much for the server. And a second session starts
// only after the first batch, so that is short where its length does not decide its cost.
int64_t DumpLoader::NextBatchRows(const TableImport& table) {
  const auto rows_in = [&](Bytes bytes) {
    return 1 + bytes / (1 + table.size.bytes / std::max<int64_t>(table.size.rows, 1));
  };
  constexpr Bytes kRestedBatch = 128 * kKiB;
  if (link_.planner().BatchCost(table.shape, 0, 0).rests) return rows_in(kRestedBatch);
  const bool holds_up_others = !std::exchange(has_filled_batch_, true) && link_.width() == 1 &&
                               link_.plan().threads > 1 && link_.traits().inserts_locally;
  return holds_up_others ? rows_in(link_.plan().buffer_bytes) : std::numeric_limits<int64_t>::max();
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

void DumpLoader::LoadNext(TableImport& table, size_t file, int64_t rows, const Cost& cost,
                          const std::function<Duplicates()>& send) {
  const int64_t from = table.counted_rows[file];
  const auto ticket = session().Admit(cost);
  Commit(table, file, {from, from + rows}, send, nullptr);
  attempt_.Advance(table.CountUpTo(file, from + rows));
}

// Where it can, the compare-and-swap comes first, so that a rival waits on its row lock before
// sending anything. A table that cannot roll back is loaded whole under its lock, and a server with
// GTIDs refuses a transaction that writes to such a table and to the checkpoint.
void DumpLoader::Commit(const TableImport& table, size_t file, Positions positions,
                        const std::function<Duplicates()>& send,
                        const std::function<void()>& await_turn) {
  const auto send_in_database = [&] {
    const InDatabase in_database(connection(), link_.dialect(), table.load_name.database);
    return send();
  };
  const auto advance = [&] {
    if (!table.checkpoint.TryAdvance(connection(), file, positions.from, positions.to))
      throw CheckpointMoved{};
  };
  if (!table.transactional) send_in_database();
  connection().Execute("BEGIN");
  if (!await_turn) advance();
  if (table.transactional) table.checkpoint.AddDuplicates(connection(), file, send_in_database());
  if (await_turn) {
    await_turn();
    advance();
  }
  connection().Execute("COMMIT");
}

}  // namespace headroom
