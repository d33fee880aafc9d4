#include "engine/sql/dialect/tidb/history.h"

#include <algorithm>
#include <thread>

#include "engine/sizing/quantity.h"

namespace headroom::tidb {
namespace {

constexpr int kCounterBits = 18;

int64_t Now(Connection& connection) {
  connection.Execute("BEGIN");
  const int64_t timestamp = connection.Integer("SELECT @@tidb_current_ts");
  connection.Execute("ROLLBACK");
  return timestamp;
}

// Returns the first whole millisecond that follows every commit so far. EnterStale() takes no
// other.
int64_t NextMillisecond(Connection& connection) {
  const int64_t next = ((Now(connection) >> kCounterBits) + 1) << kCounterBits;
  for (int tries = 0; tries < 100 && Now(connection) < next; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return next;
}

void EnterStale(Connection& connection, const std::string& timestamp) {
  connection.Execute(
      fmt::format("START TRANSACTION READ ONLY AS OF TIMESTAMP TIDB_PARSE_TSO({})", timestamp));
  if (connection.FirstRow("SELECT @@tidb_current_ts").at(0) == timestamp) return;
  throw Error(Reason::kInvalidSpec,
              "this server has no GC safe point, and so reads the past only at whole milliseconds; "
              "give the snapshot as a time in place of {}",
              timestamp);
}

// Before v6.1 there is no such variable, and the time is fixed.
std::chrono::seconds LongestHold(Connection& connection) {
  try {
    return std::chrono::seconds(connection.Integer("SELECT @@GLOBAL.tidb_gc_max_wait_time"));
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
    return std::chrono::hours(24);
  }
}

}  // namespace

std::string Timestamps::Resolve(Connection& connection, const std::string& wanted) const {
  if (wanted.empty()) return std::to_string(NextMillisecond(connection));
  const int64_t timestamp =
      wanted.find_first_not_of("0123456789") == std::string::npos
          ? ParseInteger(wanted).value_or(0)
          : connection.Integer(fmt::format("SELECT CAST(UNIX_TIMESTAMP(CAST(TRIM(TRAILING 'Z' FROM "
                                           "{}) AS DATETIME(3))) * 1000 AS SIGNED) << {}",
                                           QuoteString(wanted), kCounterBits));
  if (timestamp >> kCounterBits <= 0 || timestamp > Now(connection)) {
    throw Error(Reason::kInvalidSpec,
                "the snapshot {} is not in the server's past; give a TSO, or a time in UTC",
                wanted);
  }
  return std::to_string(timestamp);
}

// After a failed SET the session reads the present, whatever @@tidb_snapshot says.
void Timestamps::Enter(Connection& connection, const std::string& timestamp) const {
  connection.Execute("ROLLBACK");
  try {
    connection.Execute("SET SESSION tidb_snapshot = " + QuoteString(timestamp));
  } catch (const SqlError& error) {
    // A new cluster has none until its first GC, and the embedded store never has.
    if (!Contains(error.what(), "tikv_gc_safe_point")) throw;
    connection.Execute("SET SESSION tidb_snapshot = ''");
    reads_stale_ = true;
    EnterStale(connection, timestamp);
  }
}

// Only a stale transaction can be lost, which current builds end at a query of information_schema.
bool Timestamps::IsAt(Connection& connection, const std::string& timestamp) const {
  const auto row = connection.FirstRow("SELECT @@tidb_snapshot, @@tidb_current_ts");
  return std::ranges::count(row, timestamp) > 0;
}

// Running jobs come first, and then the newest.
bool Timestamps::HadDdlSince(Connection& connection, const std::string& timestamp,
                             const TableFilter& filter) const {
  constexpr int kMostJobs = 1024;
  int later_jobs = 0;
  bool found = false;
  connection.Query(
      fmt::format("SELECT DB_NAME FROM (SELECT DB_NAME, END_TIME FROM information_schema.DDL_JOBS "
                  "LIMIT {}) j WHERE END_TIME IS NULL OR END_TIME >= TIDB_PARSE_TSO({})",
                  kMostJobs, timestamp),
      [&](const Row& row) {
        ++later_jobs;
        found = found || filter.MayMatch(row[0]);
      });
  return found || later_jobs == kMostJobs;
}

std::optional<SnapshotLife> Timestamps::LifeOf(Connection& connection,
                                               const std::string& timestamp) const {
  constexpr std::chrono::seconds kLeastLifeTime = std::chrono::minutes(10);
  const auto gc = connection.FirstRow("SELECT @@GLOBAL.tidb_gc_enable, @@GLOBAL.tidb_gc_life_time");
  if (gc.at(0) == "0" || gc.at(0) == "OFF") return std::nullopt;
  const std::chrono::seconds now(connection.Integer("SELECT UNIX_TIMESTAMP()"));
  const std::chrono::milliseconds then(ParseInteger(timestamp).value_or(0) >> kCounterBits);
  return SnapshotLife{.age = now - std::min(now, std::chrono::floor<std::chrono::seconds>(then)),
                      .unheld = ParseDuration(gc.at(1)).value_or(kLeastLifeTime),
                      .held = LongestHold(connection)};
}

}  // namespace headroom::tidb
