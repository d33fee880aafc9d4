#include "engine/replay/applier.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "engine/base/locate.h"
#include "engine/base/row_values.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/storage/checksum.h"

namespace headroom {
namespace {

// No fingerprint has this value.
constexpr int64_t kRowsInDoubt = -1;

// The server keeps a killed session's named lock until its statement has ended.
void AwaitEarlierAttempt(Attempt& attempt, ServerLink& link, Connection& connection,
                         const TableCheckpoint& checkpoint) {
  if (!link.HasNamedLocks()) return;
  const auto waiting = attempt.tracker().WaitForLock();
  while (connection.Integer(fmt::format("SELECT GET_LOCK('headroom:{}', 10)", checkpoint.id())) !=
         1)
    ThrowIfStopped(attempt.stop());
}

// Returns nothing for what is not there.
std::string ShowDefinition(Connection& connection, const SchemaObject& object) try {
  std::vector<std::string> row =
      connection.Definition(fmt::format("SHOW CREATE {} {}", object.Noun(), object.name.Quoted()));
  // A restart may lower it.
  if (!object.kind) RE2::Replace(&row.at(1), R"( AUTO_INCREMENT=\d+)", "");
  return QuoteNames(row);
} catch (const SqlError& error) {
  if (error.reason() != Reason::kSqlFailed && error.code() != kSqlNoSuchTable &&
      error.code() != kSqlUnknownDatabase)
    throw;
  return "";
}

}  // namespace

void SendFormat(Connection& connection, std::string_view format) try {
  connection.Execute(BinlogSql(format));
  // MySQL would otherwise wait to be told the next GTID.
  TrySet(connection, "gtid_next = 'AUTOMATIC'");
} catch (const SqlError& error) {
  if (error.reason() == Reason::kAccessDenied) {
    throw Error(Reason::kAccessDenied,
                "the account may not apply a binary log; grant it REPLICATION_APPLIER on MySQL, or "
                "BINLOG REPLAY on MariaDB");
  }
  if (error.reason() != Reason::kSqlFailed) throw;
  throw Error(Reason::kUnsupportedServer,
              "the server cannot apply this binary log: {}; restore into the source's version or a "
              "later one",
              error.what());
}

Applier::Applier(Attempt& attempt, ServerLink& link, const TableCheckpoint& checkpoint)
    : attempt_(attempt), link_(link), checkpoint_(checkpoint), session_(attempt, link) {
  session_.MakeIndispensable();
  link.dialect().PrepareToLoad(connection());
  link.server().LimitSilence(connection(), kLongestSilence);
  AwaitEarlierAttempt(attempt, link, connection(), checkpoint);
  // A killed attempt's last commit may still be on its way, and holds this row until it is done.
  connection().Execute("BEGIN");
  checkpoint.TryAdvance(connection(), kStepSlot, -1, -1);
  connection().Execute("COMMIT");
  done_ = checkpoint.ReadPosition(connection(), kStepSlot);
  doubt_ = checkpoint.ReadPosition(connection(), kDoubtSlot);
  if (doubt_ != kRowsInDoubt) return;
  throw Error(Reason::kTableExists,
              "an attempt ended while it applied the log to a table without transactions, so that "
              "table's state is unknown; start over with --restart or a new resource, and ifExists "
              "Replace or Swap");
}

void Applier::Format(std::string_view bytes) {
  if (bytes == format_) return;
  Flush();
  format_ = bytes;
  statement_.SetChecksummed(binlog::AnnouncesChecksums(bytes));
}

Applier::Safety Applier::SafetyOf(const RowTarget& target) {
  if (target.is_sequence) return Safety::kRepeats;
  const auto [entry, is_new] = safeties_.try_emplace(target.name);
  if (is_new) {
    const std::optional<Table> table = FindTable(connection(), link_.dialect(), target.name);
    entry->second = !table || table->transactional ? Safety::kRollsBack : Safety::kNone;
  }
  return entry->second;
}

void Applier::Rows(int64_t step, const binlog::TableMap& table, const RowTarget& target,
                   const binlog::Event& event) {
  if (step <= done_) return;
  const Safety safety = SafetyOf(target);
  const Bytes most = std::min(link_.plan().buffer_bytes, link_.max_allowed_packet() / 2);
  if (safety != safety_ || statement_.size() + std::ssize(event.body) > most) Flush();
  safety_ = safety;
  last_step_ = step;
  last_table_ = target.name;
  statement_.Add(table, target, event);
}

void Applier::Flush() try {
  if (statement_.empty()) return;
  const Bytes bytes = statement_.size();
  if (sent_format_ != format_) SendFormat(connection(), sent_format_ = format_);
  {
    const auto ticket = session_.Admit(
        bytes > link_.plan().buffer_bytes + kKiB
            ? link_.WideCost(WidePath::kLongData, bytes, "an event for " + last_table_.Display())
            : link_.planner().NarrowCost());
    if (safety_ == Safety::kRollsBack) {
      connection().Execute("BEGIN");
      Advance(last_step_);
      connection().Execute(statement_.Take());
      connection().Execute("COMMIT");
    } else {
      if (safety_ == Safety::kNone) SetDoubt(kRowsInDoubt);
      connection().Execute(statement_.Take());
      Settle(last_step_);
    }
  }
  attempt_.Advance({.bytes = bytes});
} catch (const SqlError& error) {
  if (error.is_transient() || error.ended_connection() || error.reason() == Reason::kLockTimeout)
    throw;
  // The server's words about an event may quote any part of a row.
  throw Located({Reason::kRowsDiffer,
                 "the log's rows, up to some for {}, do not apply (error {}: {}); see that nothing "
                 "else writes to the restored tables, and that the archive is of the dump's server",
                 last_table_.Display(), error.code(), RowValue(error.what())},
                {last_table_.Display()});
}

// DDL commits by itself. So the checkpoint first gets a hash of how things look, by which the next
// attempt can tell whether it has run.
void Applier::Define(int64_t step, const binlog::Query& query, const Definition& definition) {
  if (step <= done_) return;
  Flush();
  safeties_.clear();
  const auto ticket = session_.Admit(
      {std::max(link_.planner().room(), link_.planner().NarrowCost().bytes), Cost::Kind::kLong});
  const int64_t now = Fingerprint(definition);
  if (doubt_ == 0 || doubt_ == now) {
    SetDoubt(now);
    Execute(query, definition);
  }
  Settle(step);
}

// A view's definition leaves out the current database, which must be the same in every attempt.
int64_t Applier::Fingerprint(const Definition& definition) {
  connection().Execute("USE information_schema");
  Checksum checksum;
  for (const SchemaObject& object : definition.watched)
    checksum.Add(ShowDefinition(connection(), object));
  if (definition.moves_rows)
    checksum.Add(
        connection().FirstRow("CHECKSUM TABLE " + definition.watched.back().name.Quoted()).at(1));
  return std::stoll(checksum.Hex().substr(0, 15), nullptr, 16) + 1;
}

void Applier::Execute(const binlog::Query& query, const Definition& definition) try {
  if (!definition.database.empty()) connection().Execute("USE " + QuoteName(definition.database));
  // The source has allowed it, and the log does not say so.
  TrySet(connection(), "system_versioning_alter_history = KEEP");
  for (const std::string& setting : query.settings) TrySet(connection(), setting);
  connection().Execute(fmt::format("SET SESSION sql_mode = {}", query.sql_mode));
  if (query.client_collation != 0) {
    connection().Execute(fmt::format(
        "SET SESSION character_set_client = {}, collation_connection = {}, collation_server = {}",
        query.client_collation, query.connection_collation, query.server_collation));
  }
  connection().Execute(definition.sql);
  link_.server().Reset(connection());
  link_.server().LimitSilence(connection(), kLongestSilence);
  connection().Execute("SET SESSION timestamp = DEFAULT");
} catch (const SqlError& error) {
  if (error.ended_connection()) throw;
  throw Error(error.reason(), "cannot apply the log's statement \"{}\": {}",
              RowValue(Abbreviate(definition.sql, 200)), error.what());
}

void Applier::SetDoubt(int64_t doubt) {
  checkpoint_.SetPosition(connection(), kDoubtSlot, doubt);
  doubt_ = doubt;
}

void Applier::Advance(int64_t step) {
  if (!checkpoint_.TryAdvance(connection(), kStepSlot, std::exchange(done_, step), step))
    throw Error(Reason::kSourceChanged, "another attempt is applying the same log");
}

void Applier::Settle(int64_t step) {
  connection().Execute("BEGIN");
  Advance(step);
  SetDoubt(0);
  connection().Execute("COMMIT");
}

void Applier::EndSegment(const binlog::Segment& segment) {
  attempt_.tracker().Add({.work = segment.data.size});
}

}  // namespace headroom
