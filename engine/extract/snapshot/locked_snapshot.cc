#include "engine/extract/snapshot/locked_snapshot.h"

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/extract/snapshot/write_barrier.h"

namespace headroom {
namespace {

constexpr int kBarrierTries = 3;
constexpr int kHandOverTries = 8;

// A proxy may send each statement of one connection to another server.
void RequireSameServer(Connection& connection, const std::string& expected) {
  const std::string found = ReadServerIdentity(connection);
  if (found == expected) return;
  throw Error(Reason::kUnsupportedServer,
              "the host leads to more than one server ({} and {}), and a dump must read just one; "
              "name a Service or an address of a single server",
              expected, found);
}

Consistency WantedMethod(const DumpOptions& options, const Topology& topology) {
  // Definitions are held still already.
  if (options.content == Content::kSchema || options.consistency == Consistency::kNone)
    return Consistency::kNone;
  return topology.shares_storage ? Consistency::kSnapshot : options.consistency;
}

class SnapshotOpener {
 public:
  SnapshotOpener(Attempt& attempt, ServerLink& link, const std::vector<Table>& tables,
                 TableLocks& locks)
      : attempt_(attempt),
        link_(link),
        tables_(tables),
        locks_(locks),
        server_(ReadServerIdentity(link.control())),
        wanted_(WantedMethod(attempt.request().dump, link.traits().topology)) {}

  Snapshot Open(const std::function<void()>& hold_again) && {
    OpenSessions();
    if (attempt_.IsPrepare()) return std::move(snapshot_);
    for (int busy_barriers = 0, busy_tables = 0;; hold_again()) {
      if (!Begin() && refusal_ == WriteBarrier::Refusal::kBusy && ++busy_barriers < kBarrierTries) {
        locks_.LetGo();
        Sleep(std::chrono::seconds(1), attempt_.stop());
        continue;
      }
      if (refusal_) {
        FreezeAlone();
        BeginAlone();
      }
      const TableLocks::Taken taken = HandOver();
      const std::optional<size_t> busy = taken.busy;
      if (!busy && !taken.ddl_may_have_run) break;
      snapshot_.frozen.reset();
      for (const auto& reader : snapshot_.sessions) reader->connection().Execute("ROLLBACK");
      locks_.LetGo(busy);
      if (busy && ++busy_tables == kHandOverTries) locks_.GiveWay(*busy);
      busy_barriers = 0;
    }
    if (refusal_) ExplainRefusal(*refusal_);
    snapshot_.locks = &locks_;
    return std::move(snapshot_);
  }

 private:
  void OpenSessions() {
    constexpr const char* kNoLock = "sessions cannot share a snapshot without a lock";
    if (wanted_ == Consistency::kSnapshot)
      link_.UseFewerThreads(1, LimitedBy::kConsistency, kNoLock);
    link_.AdoptPlan();
    locks_.watch().Lend([&](Connection& aside) { RequireSameServer(aside, server_); });
    if (!attempt_.IsPrepare()) {
      snapshot_.holder = OpenSession(locks_.TakeFirst());
      snapshot_.holder->MakeIndispensable();
    }
    const int threads = link_.plan().threads;
    try {
      while ((threads > 1 || !snapshot_.holder) && std::ssize(snapshot_.sessions) < threads) {
        Session& reader = *snapshot_.sessions.emplace_back(OpenSession());
        EnableRelease(link_, reader.connection());
        // A table that it cannot get at once is left to the holder.
        if (snapshot_.holder) reader.connection().Execute("SET SESSION lock_wait_timeout = 1");
      }
    } catch (const TooManyConnections&) {
      if (snapshot_.sessions.empty() && !snapshot_.holder) throw;
      link_.UseFewerThreads(std::max(1, static_cast<int>(snapshot_.sessions.size())),
                            LimitedBy::kServerConnections, "the server takes no more connections");
      DropSpareReaders();
    }
    locks_.watch().SetMayOpenTables(AffordsAnotherCache());
  }

  std::unique_ptr<Session> OpenSession(std::unique_ptr<Connection> first = nullptr) {
    auto session = std::make_unique<Session>(attempt_, link_, std::move(first));
    Connection& connection = session->connection();
    RequireSameServer(connection, server_);
    connection.Execute(wanted_ == Consistency::kNone
                           ? "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
                           : "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    connection.Execute("SET SESSION " + link_.traits().nested_loop_setting);
    link_.server().LimitSilence(connection, kLongestSilence);
    return session;
  }

  bool AffordsAnotherCache() const {
    return link_.plan().threads > 1 ||
           link_.planner().NarrowCost().bytes + link_.planner().table_load().per_session <=
               link_.plan().server_room;
  }

  void DropSpareReaders() {
    const int threads = link_.plan().threads;
    snapshot_.sessions.resize(std::min<size_t>(snapshot_.sessions.size(),
                                               threads == 1 && snapshot_.holder ? 0 : threads));
  }

  // One session needs a lock only to learn its place in the binary log, or to freeze tables.
  bool NeedsBarrier() const {
    if (wanted_ == Consistency::kSnapshot) return false;
    return wanted_ != Consistency::kAuto || !snapshot_.sessions.empty() || PositionNeedsLock() ||
           !ToFreeze().empty();
  }

  std::set<size_t> ToFreeze() const {
    const JobRequest& request = attempt_.request();
    if (request.dump.Omits(Omit::kConsistency)) return {};
    return ChooseToFreeze(tables_, request.dump.max_block_time,
                          request.pace.throttle.bytes_per_second);
  }

  std::vector<TableName> NamesOf(const std::set<size_t>& places) const {
    std::vector<TableName> names;
    names.reserve(places.size());
    for (const size_t table : places) names.push_back(tables_[table].name);
    return names;
  }

  // Returns a connection to hold the locks of frozen tables, or null if there is none to spare.
  std::shared_ptr<Connection> ConnectLocker() try {
    std::shared_ptr<Connection> locker = link_.ConnectAside(attempt_.stop());
    if (locker.get() == &link_.control()) return nullptr;
    RequireSameServer(*locker, server_);
    link_.server().LimitSilence(*locker, kLongestSilence);
    return locker;
  } catch (const TooManyConnections&) {
    return nullptr;
  }

  WriteBarrier BarrierOn(Connection& connection, std::vector<TableName> tables) {
    return {attempt_, link_, locks_.watch(), connection, std::move(tables)};
  }

  // A lock on the frozen tables keeps them all open, beside the copies that are read.
  bool AffordsOwnLock() const {
    const std::optional<Bytes> limit = link_.planner().limits().server_memory;
    if (!limit || !link_.planner().IsAtFloor()) return true;
    Bytes cost = 0;
    for (const size_t table : ToFreeze()) cost += OpenCost(tables_[table].shape);
    return cost < 4 * kMiB || 4 * cost <= *limit - link_.server_memory().Settled();
  }

  void Freeze(std::shared_ptr<Connection> locker) {
    snapshot_.frozen = std::make_shared<FrozenTables>(std::move(locker), ToFreeze(),
                                                      attempt_.request().dump.max_block_time);
  }

  void FreezeAlone() {
    const std::vector<TableName> names = NamesOf(ToFreeze());
    const auto locker = names.empty() ? nullptr : ConnectLocker();
    if (locker && BarrierOn(*locker, names).TryLockTables()) Freeze(locker);
  }

  // The other tables' writers can go on if the frozen ones get a lock of their own.
  void FreezeBehind(WriteBarrier& barrier, std::shared_ptr<Connection> locker, bool may_narrow) {
    if (const auto narrow = may_narrow ? ConnectLocker() : nullptr;
        narrow && BarrierOn(*narrow, NamesOf(ToFreeze())).TryLockBehindAnother()) {
      barrier.Lower();
      locker = narrow;
    }
    Freeze(std::move(locker));
  }

  bool PositionNeedsLock() const {
    const Traits& traits = link_.traits();
    return (traits.topology.logs || traits.topology.has_source) &&
           !traits.locking.snapshot_knows_position;
  }

  // Starts every session's transaction. Returns false if that needs a lock which is not to be had.
  bool Begin() {
    refusal_.reset();
    if (wanted_ == Consistency::kNone) {
      snapshot_.holder->connection().Execute("START TRANSACTION READ ONLY");
    } else if (!NeedsBarrier()) {
      BeginAlone();
    } else if (locks_.watch().has_own_connection()) {
      locks_.watch().Lend([&](Connection& aside) { BeginBehindBarrier(aside); });
    } else if (wanted_ == Consistency::kAuto) {
      refusal_ = WriteBarrier::Refusal::kNoPrivilege;
    } else {
      throw Error(Reason::kHostUnreachable,
                  "consistency {} needs 3 connections, and the server has only 2 to spare; raise "
                  "its limit or the account's, or use consistency auto",
                  NameOf(wanted_));
    }
    return !refusal_;
  }

  void BeginBehindBarrier(Connection& aside) {
    const auto locker = ToFreeze().empty() ? nullptr : ConnectLocker();
    const bool may_narrow = locker && AffordsOwnLock();  // It may query, so no writer must wait.
    std::vector<TableName> names;
    names.reserve(tables_.size());
    for (const Table& table : tables_) names.push_back(table.name);
    WriteBarrier barrier = BarrierOn(locker ? *locker : aside, std::move(names));
    const std::optional<Consistency> method = barrier.Raise(wanted_);
    if (!method) {
      refusal_ = barrier.refusal();
      return;
    }
    snapshot_.method = *method;
    StartSnapshot(*snapshot_.holder);
    for (const auto& reader : snapshot_.sessions) StartSnapshot(*reader);
    // Table locks leave other tables free to move the log, which does no harm to the dumped ones.
    ReadPosition(&Dialect::ReadBinlogPosition, aside);
    locker ? FreezeBehind(barrier, locker, may_narrow) : barrier.Lower();
    for (const auto& reader : snapshot_.sessions)
      reader->connection().Execute(fmt::format("SAVEPOINT {}", kReaderSavepoint));
  }

  void BeginAlone() {
    snapshot_.method = Consistency::kSnapshot;
    StartSnapshot(*snapshot_.holder);
    ReadPosition(&Dialect::ReadSnapshotPosition, snapshot_.holder->connection());
  }

  // A transaction that is ended by the start of the next would pass on its isolation level.
  static void StartSnapshot(Session& session) {
    session.connection().Execute("ROLLBACK");
    session.connection().Execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
  }

  void ReadPosition(decltype(&Dialect::ReadBinlogPosition) read, Connection& connection) {
    snapshot_.binlog.reset();
    try {
      snapshot_.binlog = (link_.dialect().*read)(connection);
    } catch (const SqlError& error) {
      if (error.reason() != Reason::kAccessDenied) throw;
      attempt_.tracker().Note(
          "The account may not read the binary log's position, so the dump does not record it; "
          "grant it REPLICATION CLIENT.");
    }
  }

  // The holder opens tables alone at first. What they cost beyond the model is what each further
  // session would take too.
  TableLocks::Taken HandOver() {
    const bool has_readers = !snapshot_.sessions.empty() && !refusal_;
    const std::optional<MemoryUse> before =
        has_readers ? link_.server_memory().Read() : std::nullopt;
    TableLocks::Taken taken =
        locks_.BeginHandOver(snapshot_.holder->connection(), /*some=*/has_readers);
    if (taken.busy || taken.ddl_may_have_run) return taken;
    if (before) {
      link_.NarrowForOpened(*before, taken.tables + 1, taken.modelled_cost);
      DropSpareReaders();
      locks_.watch().SetMayOpenTables(AffordsAnotherCache());
    }
    if (snapshot_.sessions.empty()) taken.busy = locks_.FinishHandOver();
    return taken;
  }

  void ExplainRefusal(WriteBarrier::Refusal refusal) {
    const char* why = "grant the account LOCK TABLES, or RELOAD and PROCESS";
    if (refusal == WriteBarrier::Refusal::kBusy) why = "none was to be had without stalling others";
    if (!locks_.watch().has_own_connection()) why = "there is no connection to spare for one";
    link_.UseFewerThreads(1, LimitedBy::kConsistency,
                          fmt::format("sessions cannot share a snapshot without a lock; {}", why));
    DropSpareReaders();
    if (!PositionNeedsLock()) return;
    attempt_.tracker().Note(fmt::format(
        "The dump does not record the binary log's position, which takes a lock; {}.", why));
  }

  Attempt& attempt_;
  ServerLink& link_;
  const std::vector<Table>& tables_;
  TableLocks& locks_;
  std::string server_;
  Consistency wanted_;
  Snapshot snapshot_;
  std::optional<WriteBarrier::Refusal> refusal_;
};

}  // namespace

Snapshot OpenLockedSnapshot(Attempt& attempt, ServerLink& link, const std::vector<Table>& tables,
                            TableLocks& locks, const std::function<void()>& hold_again) {
  return SnapshotOpener(attempt, link, tables, locks).Open(hold_again);
}

}  // namespace headroom
