#include "engine/dump/snapshot.h"

#include <algorithm>
#include <deque>
#include <future>

#include "engine/base/locate.h"

namespace headroom {
namespace {

// While we wait for the lock, every writer on the server waits behind us.
constexpr int kLockWaitSeconds = 10;

bool IsRefused(Connection& connection, const std::string& statement) {
  try {
    connection.Execute(statement);
    return false;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    return true;
  }
}

// FLUSH waits for running statements, and stalls readers of their tables until they end, even after
// it has timed out. Table locks do not wait for readers.
bool IsSafeToFlush(Connection& connection) {
  // Both need PROCESS, but only the first says so.
  return !IsRefused(connection, "SELECT COUNT(*) FROM information_schema.INNODB_TRX") &&
         connection.Integer(
             "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE COMMAND IN ('Query', "
             "'Execute') AND TIME >= 2") == 0;
}

// Blocks writes until it is destroyed, on a connection of its own.
class WriteBarrier {
 public:
  explicit WriteBarrier(JobContext& context)
      : context_(context), connection_(context.ConnectAside(context.stop())) {
    connection_->Execute(fmt::format("SET SESSION lock_wait_timeout = {}", kLockWaitSeconds));
  }

  Connection& connection() { return *connection_; }

  // Returns the method that holds, which is kSnapshot if `auto` found no lock that it may take.
  Consistency Raise(Consistency wanted, const std::vector<Table>& tables) {
    std::vector<Consistency> methods = {wanted};
    if (wanted == Consistency::kAuto) {
      methods = {Consistency::kFlush, Consistency::kLock};
      if (!IsSafeToFlush(*connection_)) methods.erase(methods.begin());
    }
    for (const Consistency method : methods) {
      if (TryLock(method, tables)) return method;
    }
    if (wanted == Consistency::kAuto) return Consistency::kSnapshot;
    throw Error(Reason::kAccessDenied,
                "consistency {} needs the {} privilege; grant it, or use consistency auto",
                NameOf(wanted), wanted == Consistency::kFlush ? "RELOAD" : "LOCK TABLES");
  }

 private:
  bool TryLock(Consistency method, const std::vector<Table>& tables) {
    std::string statement = "FLUSH TABLES WITH READ LOCK";
    if (method == Consistency::kLock) {
      if (tables.empty()) return true;
      statement = "LOCK TABLES ";
      for (const Table& table : tables) statement += table.name.Quoted() + " READ,";
      statement.pop_back();
    }
    const auto waiting = context_.tracker().WaitForLock();
    // The server's own timeout starts anew for each table, while the locks so far are kept.
    const int64_t id = connection_->Integer("SELECT CONNECTION_ID()");
    auto refused =
        std::async(std::launch::async, [&] { return IsRefused(*connection_, statement); });
    const bool late =
        refused.wait_for(std::chrono::seconds(kLockWaitSeconds)) == std::future_status::timeout;
    if (late) context_.control().Execute(fmt::format("KILL QUERY {}", id));
    try {
      return !refused.get();
    } catch (const SqlError& error) {
      if (error.reason() != Reason::kLockTimeout && !late) throw;
      throw Error(
          Reason::kLockTimeout,
          "a long statement or transaction kept the dump from locking for {} s, so it gave way; "
          "try again, or use consistency snapshot, which takes no lock",
          kLockWaitSeconds);
    }
  }

  JobContext& context_;
  std::unique_ptr<Connection> connection_;
};

void RequireSameServer(Connection& connection, const std::string& expected) {
  const std::string found = ReadServerIdentity(connection);
  if (found == expected) return;
  throw Error(Reason::kUnsupportedServer,
              "the host leads to more than one server ({} and {}), and a dump must read just one; "
              "name a Service or an address of a single server",
              expected, found);
}

// A transaction keeps the metadata lock of every table that it has named.
void Hold(Connection& holder, std::span<const Table> tables) {
  holder.Execute("START TRANSACTION READ ONLY");
  for (const Table& table : tables) {
    try {
      holder.Execute(fmt::format("SELECT 1 FROM {} LIMIT 0", table.name.Quoted()));
    } catch (const SqlError& error) {
      throw Located({error.code() == kSqlNoSuchTable ? Reason::kSourceChanged : error.reason(),
                     "cannot open {}: {}", table.name.Display(), error.what()},
                    {table.name.Display()});
    }
  }
}

std::optional<BinlogPosition> TryReadBinlogPosition(JobContext& context,
                                                    decltype(&Dialect::ReadBinlogPosition) read,
                                                    Connection& connection) {
  try {
    return (context.dialect().*read)(connection);
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    context.tracker().Note(
        "The account may not read the binary log's position, so the dump does not record it; grant "
        "it REPLICATION CLIENT.");
    return std::nullopt;
  }
}

bool TryEnter(const History& history, Connection& connection, const std::string& timestamp) {
  try {
    history.Enter(connection, timestamp);
    return true;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSnapshotGone) throw;
    return false;
  }
}

// Any instance will do, since they all read one store.
Snapshot OpenAtTimestamp(JobContext& context, const std::string& timestamp) {
  Snapshot snapshot{.method = timestamp.empty() ? Consistency::kNone : Consistency::kSnapshot,
                    .timestamp = timestamp};
  context.AdoptPlan();
  for (int i = 0; i < context.plan().threads; ++i) {
    Session& session = *snapshot.sessions.emplace_back(std::make_unique<Session>(context));
    if (!timestamp.empty()) context.dialect().history()->Enter(session.connection(), timestamp);
  }
  return snapshot;
}

}  // namespace

std::string ChooseTimestamp(JobContext& context, const std::string& unfinished) {
  const DumpOptions& options = context.request().dump;
  const History* history = context.dialect().history();
  if (history == nullptr && !options.snapshot.empty()) {
    throw Error(Reason::kInvalidSpec, "{} cannot be read at a given snapshot; remove that option",
                context.dialect().name());
  }
  if (history == nullptr || options.consistency == Consistency::kNone) return "";
  if (options.consistency == Consistency::kFlush || options.consistency == Consistency::kLock) {
    throw Error(Reason::kInvalidSpec, "{} has no lock for consistency {}, and needs none; use auto",
                context.dialect().name(), NameOf(options.consistency));
  }

  Connection& control = context.control();
  if (!unfinished.empty() && TryEnter(*history, control, unfinished)) return unfinished;
  // On a connection of its own, since a failed attempt to enter leaves a session in no known state.
  std::string timestamp = history->Resolve(*context.ConnectAside(context.stop()), options.snapshot);
  if (TryEnter(*history, control, timestamp)) return timestamp;
  throw Error(Reason::kInvalidSpec,
              "the snapshot {} has been garbage-collected; give a later one, or raise "
              "tidb_gc_life_time before the next",
              timestamp);
}

bool CatalogIsOf(JobContext& context, const std::string& timestamp, const TableFilter& filter) {
  const History* history = context.dialect().history();
  if (timestamp.empty() || history->IsAt(context.control(), timestamp)) return true;
  const bool changed = history->HadDdlSince(context.control(), timestamp, filter);
  history->Enter(context.control(), timestamp);
  return !changed;
}

std::vector<std::unique_ptr<Connection>> HoldDefinitions(JobContext& context,
                                                         const std::vector<Table>& tables) {
  if (context.dialect().history() != nullptr) return {};  // Its past has its definitions.
  // The server searches a session's locks one by one, so that 20,000 take it minutes to collect.
  const size_t shares = std::min<size_t>(tables.size() / 1000 + 1, 16);
  const auto waiting = context.tracker().WaitForLock();
  const std::string server = ReadServerIdentity(context.control());
  std::vector<std::unique_ptr<Connection>> holders;
  std::deque<std::future<void>> running;
  for (size_t share = 0; share < shares; ++share) {
    if (share > 0)
      RequireSameServer(*holders.emplace_back(context.ConnectAside(context.stop())), server);
    if (std::ssize(running) == context.plan().threads) {
      running.front().get();
      running.pop_front();
    }
    const size_t first = tables.size() * share / shares;
    running.push_back(std::async(
        std::launch::async, Hold, std::ref(share > 0 ? *holders.back() : context.control()),
        std::span(tables).subspan(first, tables.size() * (share + 1) / shares - first)));
  }
  for (std::future<void>& each : running) each.get();
  return holders;
}

Snapshot OpenSnapshot(JobContext& context, const std::vector<Table>& tables,
                      const std::string& timestamp) {
  if (context.dialect().history() != nullptr) return OpenAtTimestamp(context, timestamp);
  const DumpOptions& options = context.request().dump;
  // Definitions are held still already.
  Snapshot snapshot{.method = options.content == Content::kSchema ? Consistency::kNone
                                                                  : options.consistency};
  if (snapshot.method == Consistency::kSnapshot) {
    context.UseOneThread(LimitedBy::kConsistency,
                         "sessions cannot share a snapshot without a lock");
  }
  context.AdoptPlan();

  const std::string server = ReadServerIdentity(context.control());
  for (int i = 0; i < context.plan().threads; ++i) {
    Connection& connection =
        snapshot.sessions.emplace_back(std::make_unique<Session>(context))->connection();
    RequireSameServer(connection, server);
    connection.Execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    connection.Execute("SET SESSION " + context.traits().nested_loop_setting);
  }
  if (snapshot.method == Consistency::kNone) return snapshot;

  std::optional<WriteBarrier> barrier;
  if (snapshot.method != Consistency::kSnapshot) {
    RequireSameServer(barrier.emplace(context).connection(), server);
    snapshot.method = barrier->Raise(snapshot.method, tables);
    if (snapshot.method == Consistency::kSnapshot && snapshot.sessions.size() > 1) {
      snapshot.sessions.resize(1);
      context.UseOneThread(
          LimitedBy::kConsistency,
          "sessions cannot share a snapshot without a lock; grant the account LOCK TABLES");
    }
  }
  for (const auto& session : snapshot.sessions) {
    session->connection().Execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
  }
  // Table locks leave other tables free to move the log, which does no harm to the dumped ones.
  snapshot.binlog =
      snapshot.method == Consistency::kSnapshot
          ? TryReadBinlogPosition(context, &Dialect::ReadSnapshotPosition,
                                  snapshot.sessions.front()->connection())
          : TryReadBinlogPosition(context, &Dialect::ReadBinlogPosition, barrier->connection());
  return snapshot;
}

void RequireNoNewTables(JobContext& context, const std::vector<Table>& tables) {
  const TableFilter filter(context.request().tables);
  const auto connection = context.ConnectAside(context.stop());
  std::vector<TableName> unlisted;  // Views too.
  for (const std::string& database : ListDatabases(*connection)) {
    if (!filter.MayMatch(database)) continue;
    connection->Query(
        "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = " +
            QuoteString(database),
        [&](const Row& row) {
          TableName name{std::string(row[0]), std::string(row[1])};
          if (filter.Matches(name) && !std::ranges::binary_search(tables, name, {}, &Table::name))
            unlisted.push_back(std::move(name));
        });
  }
  for (const TableName& name : unlisted) {
    const std::optional<Table> table = FindTable(*connection, context.dialect(), name);
    if (!table || table->name != name || table->borrows_rows || table->holds_checkpoints) continue;
    throw Error(
        Reason::kSourceChanged,
        "{} was created while the dump began; if that recurs, leave such tables out with a filter",
        name.Display());
  }
}

}  // namespace headroom
