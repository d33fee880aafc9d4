#include "engine/dump/snapshot.h"

#include <algorithm>
#include <future>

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

std::optional<BinlogPosition> TryReadBinlogPosition(JobContext& context, Connection& connection) {
  try {
    return context.dialect().ReadBinlogPosition(connection);
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    context.tracker().Note(
        "The account may not read the binary log's position, so the dump does not record it; grant "
        "it REPLICATION CLIENT.");
    return std::nullopt;
  }
}

}  // namespace

std::vector<std::unique_ptr<Connection>> HoldDefinitions(JobContext& context,
                                                         const std::vector<Table>& tables) {
  // The server searches a session's locks one by one, so that 20,000 take it minutes to collect.
  const size_t share = std::max<size_t>(1000, tables.size() / 16 + 1);
  const auto waiting = context.tracker().WaitForLock();
  const std::string server = ReadServerIdentity(context.control());
  std::vector<std::unique_ptr<Connection>> holders;
  Connection* holder = &context.control();
  // A transaction keeps the metadata lock of every table that it has named.
  holder->Execute("START TRANSACTION READ ONLY");
  for (size_t i = 0; i < tables.size(); ++i) {
    if (i > 0 && i % share == 0) {
      holder = holders.emplace_back(context.ConnectAside(context.stop())).get();
      RequireSameServer(*holder, server);
      holder->Execute("START TRANSACTION READ ONLY");
    }
    const TableName& name = tables[i].name;
    try {
      holder->Execute(fmt::format("SELECT 1 FROM {} LIMIT 0", name.Quoted()));
    } catch (const SqlError& error) {
      throw Error(error.code() == kSqlNoSuchTable ? Reason::kSourceChanged : error.reason(),
                  "cannot open {}: {}", name.Display(), error.what());
    }
  }
  return holders;
}

Snapshot OpenSnapshot(JobContext& context, const std::vector<Table>& tables) {
  Snapshot snapshot{.method = context.request().dump.consistency};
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
    connection.Execute(fmt::format("SET SESSION {}", context.dialect().NestedLoopSetting()));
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
  if (snapshot.method != Consistency::kSnapshot) {
    snapshot.binlog = TryReadBinlogPosition(context, barrier->connection());
  }
  return snapshot;
}

}  // namespace headroom
