#include "engine/extract/locks/table_locks.h"

#include <algorithm>
#include <numeric>

#include "engine/base/locate.h"

namespace headroom {
namespace {

// With more tables, holding each takes long enough to be worth keeping all DDL waiting instead.
constexpr size_t kManyTables = 128;
// The server compares a new savepoint with every other, so small tables share them.
constexpr size_t kMostSmallSavepoints = 1000;
constexpr Bytes kSmallTable = 1 * kMiB;

// While it lives, the session waits no more than a second for a table.
class ShortWaits {
 public:
  explicit ShortWaits(Connection& connection)
      : connection_(connection), before_(connection.Integer("SELECT @@lock_wait_timeout")) {
    connection.Execute("SET SESSION lock_wait_timeout = 1");
  }
  ShortWaits(const ShortWaits&) = delete;
  ShortWaits& operator=(const ShortWaits&) = delete;
  ~ShortWaits() {
    try {
      connection_.Execute(fmt::format("SET SESSION lock_wait_timeout = {}", before_));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its next statement will fail too.
    }
  }

 private:
  Connection& connection_;
  int64_t before_;
};

// It passes a writer that waits for a frozen table.
std::string OpenStatement(const TableName& table) {
  return fmt::format("SELECT HIGH_PRIORITY 1 FROM {} LIMIT 0", table.Quoted());
}

Error CannotOpen(const TableName& table, const SqlError& error) {
  return Located({error.code() == kSqlNoSuchTable ? Reason::kSourceChanged : error.reason(),
                  "cannot open {}: {}", table.Display(), error.what()},
                 {table.Display()});
}

}  // namespace

std::vector<size_t> ReadingOrder(const std::vector<Table>& tables) {
  std::vector<size_t> order(tables.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t table) {
    return std::pair(tables[table].transactional, tables[table].estimated_bytes);
  });
  return order;
}

bool EnableRelease(ServerLink& link, Connection& session) {
  return !link.traits().locking.logging_keeps_locks || !link.planner().costs().logs_rows ||
         TrySet(session, "sql_log_bin = 0");
}

TableLocks::TableLocks(Attempt& attempt, ServerLink& link)
    : attempt_(attempt),
      link_(link),
      watch_(attempt, link, tables_),
      owned_first_(link.ConnectFirst()),
      first_(*owned_first_),
      can_release_(EnableRelease(link, first_)),
      sweeper_(link) {
  if (!can_release_) {
    attempt.tracker().Note(
        "The account may not set sql_log_bin, so the server keeps every table locked until the "
        "dump "
        "ends; grant it BINLOG ADMIN.");
  }
  link.server().LimitSilence(first_, kLongestSilence);
  link.server().LimitSilence(link.control(), kLongestSilence);
}

void TableLocks::HoldDefinitions(const std::vector<Table>& tables) {
  constexpr int kMostTries = 10;
  list_ = &tables;
  watch_.Lend([&](Connection&) { tables_.Reset(tables); });
  const auto waiting = attempt_.tracker().WaitForLock();
  for (int tries = 1;; ++tries) {
    const std::optional<size_t> busy = HoldEach();
    if (!busy) return;
    LetGo(busy);
    if (tries == kMostTries) GiveWay(*busy);
  }
}

bool TableLocks::TryBlockDdl() {
  const std::string& statement = link_.traits().locking.block_ddl;
  if (statement.empty() || list_->size() < kManyTables) return false;
  try {
    const ShortWaits short_waits(link_.control());
    link_.control().Execute(statement);
    return true;
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
    return false;
  }
}

// Tables that stay in the server's caches are opened only once, whoever asks for them.
// A session walks all its locks for each new one, so one that reads the catalog must not hold too
// many.
bool TableLocks::WouldOpenTwice() const {
  constexpr int kMostUnvouchedTries = 3;
  constexpr int64_t kMostTables = 5'000;
  const int64_t cached = link_.traits().locking.hold_unopened.empty()
                             ? link_.planner().costs().table_caches.value().Share()
                             : int64_t{kManyTables};
  return link_.planner().knows_server_limit() && std::ssize(*list_) >= cached &&
         std::ssize(*list_) <= kMostTables && unvouched_tries_ < kMostUnvouchedTries &&
         !attempt_.IsPrepare();
}

// The server counts a statement as it starts. One that had started before the tables were held is
// an online ALTER, and InnoDB refuses to read a table that it has rebuilt since the snapshot. That
// goes for a TRUNCATE too.
int64_t TableLocks::CountRedefinitions() {
  return Figures::OfStatus(link_.control(),
                           {"Com_alter_table", "Com_create_index", "Com_create_table",
                            "Com_create_trigger", "Com_drop_db", "Com_drop_index", "Com_drop_table",
                            "Com_drop_trigger", "Com_rename_table"})
      .Sum();
}

// A transaction keeps the metadata lock of every table that it has named.
std::optional<size_t> TableLocks::HoldEach() {
  early_ = &link_.control();
  blocks_ddl_ = TryBlockDdl();
  if (blocks_ddl_) return std::nullopt;
  if (WouldOpenTwice()) {
    early_ = &first_;
    redefinitions_ = CountRedefinitions();
  }
  watch_.Lend([&](Connection& watching) { watch_.SetBlind(&watching == early_); });
  Connection& early = *early_;
  const ShortWaits short_waits(early);
  // Each read of the catalog must see the present, and not the moment of the first lock.
  early.Execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
  early.Execute("START TRANSACTION READ ONLY");
  for (size_t table = 0; table < list_->size(); ++table) {
    // The count cannot vouch for DDL that waits already, and only opening a table queues behind it.
    if (!TryHold(early, table, /*opens=*/early_ == &first_)) return table;
  }
  return std::nullopt;
}

// The holder must open a table, since only that kind of lock lets it read past DDL that waits.
bool TableLocks::TryHold(Connection& connection, size_t table, bool opens) {
  constexpr unsigned kSkippedForDdl = 1684;
  const TableName& name = (*list_)[table].name;
  const std::string& unopened = link_.traits().locking.hold_unopened;
  try {
    connection.Execute(opens || unopened.empty()
                           ? OpenStatement(name)
                           : fmt::format(fmt::runtime(unopened), name.Quoted()));
  } catch (const SqlError& error) {
    if (error.code() == kSqlLockWaitTimeout || error.code() == kSkippedForDdl) return false;
    // A deadlock ends the transaction, so it will not do for the holder to go on.
    if (error.code() == kSqlDeadlock && &connection == early_) return false;
    throw CannotOpen(name, error);
  }
  tables_.SetHeld(table, true);
  if (opens) sweeper_.AfterOpening(connection, (*list_)[table]);
  return true;
}

// The statement fails if the connection, and so a lock, was lost.
void TableLocks::ReleaseEarly() {
  if (early_ == nullptr) return;
  std::exchange(early_, nullptr)
      ->Execute(std::exchange(blocks_ddl_, false) ? link_.traits().locking.unblock_ddl
                                                  : "ROLLBACK");
  watch_.SetBlind(false);
}

void TableLocks::LetGo(std::optional<size_t> busy) {
  ReleaseAll();
  if (!busy) return;
  const auto waiting = attempt_.tracker().WaitForLock();
  const TableName& name = (*list_)[*busy].name;
  try {
    first_.Execute(OpenStatement(name));
  } catch (const SqlError& error) {
    throw CannotOpen(name, error);
  }
}

// On a COMMIT, MariaDB would write the savepoints to its binary log, as a transaction of their own.
void TableLocks::ReleaseAll() {
  if (holder_ != nullptr) std::exchange(holder_, nullptr)->Execute("ROLLBACK");
  ReleaseEarly();
  tables_.SetAllHeld(false);
  stack_ = {};
}

void TableLocks::GiveWay(size_t table) const {
  const std::string name = (*list_)[table].name.Display();
  throw Located({Reason::kBlockedOthers,
                 "a statement came to wait for {} while the dump was taking its lock, so the dump "
                 "gave way; keep migrations and dumps apart",
                 name},
                {name});
}

// The tables that are read first are locked last. That puts those without transactions on top, as
// they must be: MariaDB sets no savepoint once a transaction has opened an Aria table.
TableLocks::Taken TableLocks::BeginHandOver(Connection& holder, bool some) {
  constexpr size_t kLeastTaken = 64;
  const std::vector<Table>& tables = *list_;
  holder_ = &holder;
  // Its new transaction has dropped the locks that it had.
  const bool is_unguarded = early_ == &holder;
  if (is_unguarded) early_ = nullptr;
  const std::vector<size_t> order = ReadingOrder(tables);
  to_take_.assign(order.rbegin(), order.rend());
  Mark();

  Taken taken;
  const auto cost_of = [&](size_t table) { return OpenCost(tables[table].shape); };
  if (some && !order.empty()) {
    const ShortWaits short_waits(holder);
    const size_t costliest = *std::ranges::max_element(order, {}, cost_of);
    if (!TryHold(holder, costliest, /*opens=*/true)) return {.busy = costliest};
    holder.Execute("ROLLBACK TO held_0");
    taken.modelled_cost = cost_of(costliest);
  }
  const Clock::time_point enough = Clock::now() + std::chrono::milliseconds(100);
  taken.busy = TakeWhile([&] {
    return !some || is_unguarded || stack_.size() < kLeastTaken || Clock::now() < enough;
  });
  taken.tables = static_cast<int64_t>(stack_.size());
  for (const size_t table : stack_.Above(0)) taken.modelled_cost += cost_of(table);
  taken.ddl_may_have_run = is_unguarded && CountRedefinitions() != redefinitions_;
  unvouched_tries_ += taken.ddl_may_have_run ? 1 : 0;
  if (!taken.busy && to_take_.empty()) ReleaseEarly();
  return taken;
}

std::optional<size_t> TableLocks::FinishHandOver() {
  if (early_ == nullptr) return std::nullopt;
  const std::optional<size_t> busy = TakeWhile([] { return true; });
  if (busy) return busy;
  ReleaseEarly();
  tables_.SetAllHeld(false);
  for (const size_t table : stack_.Above(0)) tables_.SetHeld(table, true);
  return std::nullopt;
}

std::optional<size_t> TableLocks::TakeWhile(const std::function<bool()>& go_on) {
  const std::vector<Table>& tables = *list_;
  const size_t spacing = tables.size() / kMostSmallSavepoints + 1;
  const auto is_large = [&](size_t table) { return tables[table].estimated_bytes >= kSmallTable; };
  const ShortWaits short_waits(*holder_);
  for (; !to_take_.empty() && go_on(); to_take_.pop_front()) {
    const size_t table = to_take_.front();
    if (tables_.IsFinished(table)) continue;
    if (stack_.size() % spacing == 0 || is_large(table) ||
        is_large(stack_.Above(stack_.size() - 1).front())) {
      Mark();
    }
    if (TryHold(*holder_, table, /*opens=*/true)) {
      stack_.Push(table);
    } else if (!tables_.IsFinished(table)) {
      return table;
    }
  }
  return std::nullopt;
}

void TableLocks::Mark() {
  constexpr unsigned kNotInThisEngine = 1178;
  if (stack_.IsMarked()) return;
  try {
    holder_->Execute(fmt::format("SAVEPOINT held_{}", stack_.size()));
    stack_.Mark();
  } catch (const SqlError& error) {
    if (error.code() != kNotInThisEngine) throw;
  }
}

void TableLocks::CutTo(size_t height) {
  holder_->Execute(fmt::format("ROLLBACK TO held_{}", height));
  for (const size_t table : stack_.Above(height)) {
    if (tables_.IsFinished(table)) tables_.SetHeld(table, false);
  }
  stack_.CutTo(height);
}

void TableLocks::ReleaseFinished() {
  if (!can_release_) return;
  // A user's condition may read any table, and would take its lock again unwatched.
  for (size_t table = 0; !attempt_.request().dump.where.empty() && table < list_->size(); ++table) {
    if (Contains(ToLower((*list_)[table].where), "select") && !tables_.IsFinished(table)) return;
  }
  const auto is_finished = std::bind_front(&HeldTables::IsFinished, &tables_);
  if (const auto height = stack_.CleanCut(is_finished)) CutTo(*height);
  const Clock::time_point start = Clock::now();
  if (std::ranges::none_of(tables_.Wanted(), is_finished) &&
      (start < next_full_cut_ || !watch_.may_open_tables())) {
    return;
  }
  if (const auto height = stack_.FullCut(is_finished)) CutThrough(*height);
  next_full_cut_ = Clock::now() + std::max<Clock::duration>(std::chrono::milliseconds(500),
                                                            20 * (Clock::now() - start));
}

// Another session holds the unfinished tables while the holder drops them and takes them again.
// Where it can, it holds the finished ones too: a RENAME that gets one goes on to queue for the
// next. A table that is wanted could not be taken again, so it must be finished first.
void TableLocks::CutThrough(size_t height) {
  const std::vector<size_t> above(stack_.Above(height).begin(), stack_.Above(height).end());
  const bool passes_ddl = !link_.traits().locking.hold_unopened.empty();
  const auto is_finished = std::bind_front(&HeldTables::IsFinished, &tables_);
  if (std::ranges::any_of(
          above, [&](size_t table) { return tables_.IsWanted(table) && !is_finished(table); })) {
    return;
  }
  watch_.Lend([&](Connection& other) {
    const ShortWaits short_waits(other);
    other.Execute("START TRANSACTION READ ONLY");
    const auto busy = std::ranges::find_if(above, [&](size_t table) {
      if (is_finished(table)) return passes_ddl && !TryHold(other, table, /*opens=*/false);
      return !TryHold(other, table, /*opens=*/watch_.may_open_tables());
    });
    if (busy == above.end()) {
      CutTo(height);
      to_take_.assign(above.begin(), above.end());
      if (const auto lost = TakeWhile([] { return true; })) GiveWay(*lost);
      std::vector<bool> kept(list_->size());
      for (const size_t table : stack_.Above(height)) kept[table] = true;
      for (const size_t table : above) tables_.SetHeld(table, kept[table]);
    } else {
      tables_.Want(*busy);
    }
    other.Execute("COMMIT");
  });
}

}  // namespace headroom
