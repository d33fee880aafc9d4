#include "engine/sql/tidb/history.h"

#include <algorithm>
#include <thread>

namespace headroom::tidb {
namespace {

constexpr int kCounterBits = 18;

int64_t Now(Connection& connection) {
  connection.Execute("BEGIN");
  const int64_t timestamp = connection.Integer("SELECT @@tidb_current_ts");
  connection.Execute("ROLLBACK");
  return timestamp;
}

// The first whole millisecond that follows every commit so far. EnterStale() takes no other.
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

}  // namespace headroom::tidb
