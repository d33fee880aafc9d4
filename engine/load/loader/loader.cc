#include "engine/load/loader/loader.h"

#include <limits>
#include <utility>

#include "engine/base/clock.h"
#include "engine/base/locate.h"
#include "engine/dumpfile/layout.h"
#include "engine/load/loader/wide_row.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/keys.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {
namespace {

constexpr Bytes kSmallestStatement = 4 * kKiB;

// Rewriting a definition holds a few copies of its text and of its tokens, outside the budget.
void RequireRoomFor(std::string_view definition, const std::string& file, Bytes job_memory) {
  constexpr Bytes kCostPerToken = 4 * sizeof(Token);
  constexpr Bytes kCostPerByte = 16;
  if (std::ssize(definition) <= kLargestSchemaFile) return;
  const Bytes text = kCostPerByte * std::ssize(definition);
  const auto most = static_cast<size_t>(std::max<Bytes>(job_memory - text, 0) / kCostPerToken);
  if (Tokenize(definition, "", most).size() <= most) return;
  throw Error(Reason::kMemoryLimitTooSmall,
              "{} holds a definition of {}, which is too much for the job's memory limit of {}; "
              "raise it to at least {}",
              file, FormatSize(std::ssize(definition)), FormatSize(job_memory),
              FormatQuantity(RoundUpToMiB(text + kCostPerToken * std::ssize(definition) / 2)));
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

}  // namespace

Loader::Loader(Attempt& attempt, ServerLink& link, const Storage& storage, Options options)
    : attempt_(attempt),
      link_(link),
      reader_(storage,
              options.compression
                  ? MakeDecompressor(*options.compression, attempt.budget())
                  : MakeAnyDecompressor(options.decompressor_memory, attempt.budget()),
              attempt.budget(), attempt.request().identities),
      read_ahead_(attempt.budget(), 64 * kKiB, "a parsing buffer"),
      batch_(attempt.budget(), link.plan().batch_bytes, link.plan().buffer_bytes),
      options_(std::move(options)),
      text_(attempt.budget(), 3 * link.plan().buffer_bytes + 256 * kKiB, "a statement buffer"),
      statement_bytes_(link.plan().buffer_bytes) {}

Session& Loader::session() {
  if (!session_) {
    session_ = std::make_unique<Session>(attempt_, link_);
    ignores_notes_ = lists_all_warnings_ = false;
    Connection& connection = session_->connection();
    link_.dialect().PrepareToLoad(connection);
    const ImportOptions& import = attempt_.request().import;
    if (options_.time_zone) {
      const std::string& zone =
          options_.time_zone->empty() ? import.source_time_zone : *options_.time_zone;
      connection.Execute("SET SESSION time_zone = " +
                         (zone.empty() ? "@@GLOBAL.time_zone" : QuoteString(zone)));
    }
    for (const std::string& setting : options_.settings) TrySet(connection, setting);
    // Each row that is skipped gives a warning.
    if (import.if_duplicate != IfDuplicate::kFail) TrySet(connection, "max_error_count = 65535");
    load_data_ = options_.may_load_data && import.if_duplicate == IfDuplicate::kFail &&
                 connection.Integer("SELECT @@local_infile") == 1;
    link_.server().LimitSilence(connection, kLongestSilence);
  }
  return *session_;
}

Connection& Loader::lock_connection() {
  if (!lock_connection_) {
    lock_connection_ = link_.ConnectAside(attempt_.stop());
    link_.server().LimitSilence(*lock_connection_, kLongestSilence);
  }
  return *lock_connection_;
}

void Loader::CloseSession() {
  session_.reset();
  lock_connection_.reset();
}

void Loader::Retrying(std::string_view what, const std::function<void()>& step) {
  for (int transient_errors = 0;; CloseSession()) {
    try {
      step();
      return;
    } catch (const WorkerLost&) {
      CloseSession();  // The next loader may need this table's lock.
      throw;
    } catch (const LeftToFinish&) {
      CloseSession();
      throw;
    } catch (const LoadDataRefused&) {
      options_.may_load_data = false;
    } catch (const StartAgain&) {
      continue;
    } catch (const CheckpointMoved&) {
      attempt_.tracker().Note(
          "Another attempt is loading the same rows; each batch goes to whichever is first.");
    } catch (const SqlError& error) {
      if (error.reason() == Reason::kQuotaExceeded && statement_bytes_ > kSmallestStatement) {
        statement_bytes_ /= 2;
        batch_.Halve();
        attempt_.tracker().Note("A session passed its quota, and goes on with smaller batches.");
        continue;
      }
      CloseSession();
      if (!error.is_transient() || !attempt_.BackOff(transient_errors++)) {
        throw Located({error.reason(), "cannot {} {}: {}",
                       attempt_.request().verify_only ? "verify" : "import", what, error.what()},
                      error.location());
      }
    } catch (const Error& error) {
      if (error.reason() != Reason::kRowRejected || !load_data_ ||
          !link_.traits().unreliable_load_data)
        throw;
      options_.may_load_data = false;
    }
  }
}

Loader::WideSend Loader::PlanWide(Bytes row_bytes, const std::string& row, Bytes parsing) {
  const Traits& traits = link_.traits();
  // Rows near the limit are left to the server, since it stores them in other bytes.
  if (traits.largest_row && row_bytes > *traits.largest_row + 64 * kKiB) {
    throw Error(Reason::kRowTooLarge, "{} holds {}, and the server takes up to {}; {}", row,
                FormatSize(row_bytes), FormatSize(*traits.largest_row), traits.largest_row_fix);
  }
  // Parameters take more of the server's memory than LOAD DATA, and each must fit a packet, even
  // after a change of character set.
  const Planner& planner = link_.planner();
  const Bytes bound_cost =
      planner.NarrowCost().bytes + planner.costs().WideRow(WidePath::kLongData, row_bytes);
  const bool binds = traits.binds_faster_than_it_loads &&
                     4 * row_bytes <= link_.max_allowed_packet() && bound_cost <= planner.room();
  const WidePath path = binds ? WidePath::kLongData : StreamingPath();
  return {path, link_.WideCost(path, row_bytes, row, parsing)};
}

PackedReader& Loader::Open(const std::string& name) {
  reader_.Open(name);
  return reader_;
}

std::string Loader::ReadSchemaFile(const StoredFile& file) {
  reader_.OpenVerified(file);
  std::string text = ReadAll(reader_, file.name, kLongestDefinition);
  RequireRoomFor(text, file.name, attempt_.job_memory());
  return text;
}

std::string Loader::ReadCreateStatement(const StoredFile& file) {
  return CreateStatementIn(ReadSchemaFile(file), file.name);
}

void Loader::ReadRows(RowSource& source, RowSink& sink) {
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

bool Loader::UsesLoadData() {
  session();  // Opening it finds out whether LOAD DATA is allowed.
  return load_data_;
}

RowSender Loader::MakeSender(LoadTarget target, const std::string& file) {
  Connection& sender = connection();
  if (std::exchange(ignores_notes_, target.ignores_notes) != target.ignores_notes)
    sender.Execute(fmt::format("SET SESSION sql_notes = {:d}", !ignores_notes_));
  if ((target.adjusts_generated || target.NeedsEveryWarning()) &&
      !std::exchange(lists_all_warnings_, true))
    TrySet(sender, "max_error_count = 65535");  // Each row may give one.
  return {sender,
          std::move(target),
          file,
          {UsesLoadData(), statement_bytes_, link_.insert_values(), link_.max_allowed_packet()},
          text_};
}

Duplicates Loader::SendRow(RowSource& source, LoadTarget target, const std::string& file,
                           WidePath path) {
  RowSender sender = MakeSender(std::move(target), file);
  batch_.Clear();
  source.Fill(batch_, 1);
  if (!batch_.open()) return sender.Send(batch_);
  WideRow row(batch_, source);
  return sender.Send(row, path);
}

DuplicateHandling HandleDuplicates(const ImportOptions& options, Connection& connection,
                                   const TableRecord& table,
                                   const std::vector<std::string>& columns) {
  if (options.if_duplicate == IfDuplicate::kFail) return {};
  const std::vector<std::vector<std::string>> keys = ListRowKeys(connection, table.load_name);
  if (keys.empty() && table.action != TableAction::kAppend) return {};
  DuplicateHandling handling =
      DuplicateHandling::For(options.if_duplicate, table.load_name, columns, keys);
  handling.keeps_history =
      options.if_duplicate == IfDuplicate::kUpdate &&
      HasWord(Tokenize(ShowCreateTable(connection, table.load_name)), {"VERSIONING"});
  return handling;
}

}  // namespace headroom
