#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sizing/plan.h"
#include "engine/sql/catalog/table.h"
#include "engine/sql/catalog/table_filter.h"
#include "engine/sql/client/connection.h"
#include "engine/sql/dialect/topology.h"

namespace headroom {

// The place in its source's binary log up to which a replica has applied it.
struct SourcePosition {
  std::string host;
  std::string port;
  std::string file;
  std::string position;
};

struct BinlogPosition {
  std::string file;  // It is empty on a replica whose own log lacks what it replicates.
  std::string position;
  std::string gtid_set;
  std::optional<SourcePosition> source;
  std::string server_uuid;  // On MySQL, it says whose file that is.
};

// Names and values of session variables.
using SessionVariables = std::map<std::string, std::string>;

struct TableSize {
  int64_t rows = 0;
  Bytes bytes = 0;
};

struct AnalyzeRequest {
  bool histograms = false;
  Bytes memory = 0;  // The most that the steps may take on the server.
  // The size of the rows that are about to be loaded. If it is set, the steps only bound the
  // ANALYZE that the server runs by itself.
  std::optional<TableSize> coming;
  Bytes memory_alone = 0;  // What a later request could offer, for steps that run alone.
};

// The statements that refresh one table's statistics.
struct AnalyzeSteps {
  std::vector<std::string> settings;  // Each is `name = value`. An account may be refused them.
  std::vector<std::string> statements;
  // The steps' memory on the server. It is more than was offered if no useful sample fits in that.
  Bytes cost = 0;
  std::string detail;   // What the user gets, such as the sample.
  std::string lasting;  // A note on what stays on the table afterwards.
};

// The memory that a server holds.
struct MemoryUse {
  Bytes warm = 0;  // The use once its buffers are full. It errs on the safe side.
  Bytes now = 0;
};

// Returns whether the server takes that character set with that collation, or with its own if none
// is given.
using KnowsCollation =
    std::function<bool(const std::string& charset, const std::string& collation)>;

struct FittedDefinition {
  std::string create;
  std::vector<std::string> dropped_columns;
  std::vector<std::string> losses;   // What is left out, such as "the spatial column location".
  std::vector<std::string> changes;  // What is kept in another form, with the same values.
  // The columns and indexes alone, in parentheses: enough to try them in a temporary table.
  std::string trial;
};

// How a dump locks tables on a server with no history. In a statement, {} is a table's name.
struct Locking {
  // A statement that, in a transaction, keeps DDL off the table without opening it, and passes DDL
  // that waits. It is empty if the server has no such statement.
  std::string hold_unopened;
  // A query that returns no row, and opens four cheap tables in the session's own cache of tables.
  // It is empty if the server has no such query or cache.
  std::string open_cheap_tables;
  // A statement that fails within a moment, with `probe_error`, if DDL waits for the table.
  std::string probe;
  unsigned probe_error = kSqlLockWaitTimeout;
  // A statement that blocks DDL on the whole server, and no query. It may be empty.
  std::string block_ddl;
  std::string unblock_ddl;
  bool can_lock_without_waiting = false;
  // A rollback to a savepoint gives back no lock while the session could write to the binary log.
  bool logging_keeps_locks = false;
  bool snapshot_knows_position = false;  // A snapshot can tell its position in the binary log.
};

// Says how a JSON column holds a number that has a point.
enum class JsonNumbers {
  kText,      // It stays as it was written.
  kDoubles,   // It is a double.
  kDecimals,  // It is a double if it came as text, and stays a DECIMAL if it came as one.
};

// What a server can do and needs. The defaults are MySQL's and MariaDB's.
struct Traits {
  ServerCosts costs;              // The costs to assume before the server's settings are known.
  Bytes danger_zone = 16 * kMiB;  // With less memory free, a running ANALYZE is stopped.
  // This is set where the baseline is a reading of the moment. The baseline is never below it.
  std::optional<Bytes> least_baseline;
  std::optional<Bytes> own_limit;  // The memory that the server believes it has.
  std::optional<Bytes> largest_row;
  std::string largest_row_fix;
  std::string quota_variable;
  std::string index_is_usable;  // A condition on information_schema.STATISTICS.
  // A setting under which a join is a nested loop, with no buffer and in the order written. It is
  // empty if the server has none.
  std::string nested_loop_setting;
  // Settings under which a recursive query has no last round, and no subquery's results pile up.
  std::string subquery_settings;
  // A query that lists the database, the table and the length of each CHECK. {} is a database,
  // quoted.
  std::string checks_query;
  // ALTER TABLE with ALGORITHM=COPY sorts too, unless it may drop duplicates.
  bool copy_sorts_unless_ignoring = false;
  Locking locking;
  std::string kill_query = "KILL QUERY";
  bool kill_reaches_every_instance = false;
  bool has_instances = false;  // Any of several servers reads and writes the same data.
  bool streams_rows = true;  // Otherwise it buffers much of a result, so statements must be small.
  bool ranges_on_any_number = false;  // It scans ranges of an ENUM, BIT, FLOAT or DOUBLE index too.
  bool named_locks = true;            // A setting may yet forbid them.
  bool analyze_samples_rows = false;  // Even a plain ANALYZE holds a sample of whole rows.
  // Its catalog has the tables that a query names in a cache, and decodes all others anew.
  bool caches_named_tables = false;
  // CREATE TABLE statements that reach it together cost about as much as one.
  bool merges_creations = false;
  bool unreliable_load_data =
      false;  // LOAD DATA may commit, and may refuse values that INSERT takes.
  // Otherwise it holds a transaction's rows in memory, and each statement waits for its storage.
  bool inserts_locally = true;
  bool binds_faster_than_it_loads = false;  // A long value is cheaper as a parameter than as text.
  bool json_storage_size = false;           // It has JSON_STORAGE_SIZE.
  // A clause that, after a table's name, selects the first row of each of its Regions. It is empty
  // if the server has no Regions.
  std::string region_sample;
  // Whether a query of information_schema for one table costs less than one for all.
  bool indexed_catalog = true;

  bool check_constraints = true;
  bool sequences = false;

  bool prints_utf8mb3 = true;  // A definition shows a member's other characters as question marks.
  bool members_in_queries = false;    // A query can turn a number into an ENUM's member.
  bool holds_empty_geometry = false;  // A NOT NULL geometry that was given no value is empty.
  // An ALTER that adds a foreign key in place names it after its index, and turns RESTRICT into NO
  // ACTION.
  bool respells_foreign_keys = false;
  bool keeps_client_charset = true;  // A view or a program keeps the bytes that its client sent.
  JsonNumbers json_numbers = JsonNumbers::kDecimals;
  bool temporary_tables_on_disk = true;
  // The settings under which a table is created and filled as it was, whatever this server would
  // otherwise add or check.
  std::vector<std::string> restore_settings;

  bool stored_programs = true;                          // It has triggers, routines and events.
  bool warns_of_invalid_views = true;                   // SHOW CREATE VIEW does so.
  std::string routines_grant = "SELECT on mysql.proc";  // It lets an account read every routine.
  bool latin1_is_bytes =
      false;  // Its latin1 is whatever its clients sent, and cannot be converted.
  bool misreads_bit_strings = false;  // It takes some strings for a BIT column as literals of bits.
  bool warns_of_ignored_clauses = false;  // CREATE TABLE accepts what it lacks, with a warning.
  bool copies_to_add_index = true;  // ALTER TABLE with ALGORITHM=COPY builds an index row by row.
  bool runs_all_versioned_comments = false;  // It runs MySQL's whatever version they name.
  std::string memory_fix;  // The advice for an account that cannot see the server's memory.
  std::string staleness_grant;
  Topology topology;
  bool analyze_stalls_behind_queries = false;  // After ANALYZE, new queries wait for older ones.
  // No two tables of a database may have a foreign key, or a CHECK, of one name.
  bool shared_foreign_key_names = true;
  bool shared_check_names = true;
  // RENAME TABLE keeps foreign keys with their parents, and renames generated constraint names.
  bool rename_follows_constraints = true;
  bool swaps_tables = true;        // One RENAME TABLE can give a name that it has just freed.
  bool replaces_routines = false;  // It has CREATE OR REPLACE for them, which keeps their grants.
  bool references_need_grant = false;   // A foreign key takes REFERENCES on its parent.
  bool any_definer_is_trusted = false;  // Who may name any definer may create a logged trigger.
};

// How long a server keeps the rows of one timestamp. All three count from that timestamp.
struct SnapshotLife {
  std::chrono::seconds age{0};
  std::chrono::seconds unheld{0};  // How long they are kept with no session at the timestamp.
  std::chrono::seconds held{0};    // How long they are kept while a session is there.
};

// A server's past, which any number of sessions can read at one timestamp, with no lock.
class History {
 public:
  virtual ~History() = default;

  // Returns the timestamp for `wanted`, which is a timestamp, or a time in UTC, or empty for now.
  virtual std::string Resolve(Connection& connection, const std::string& wanted) const = 0;

  // Makes the session read rows and definitions as of `timestamp`, and hold them against
  // garbage collection. Throws kSnapshotGone.
  virtual void Enter(Connection& connection, const std::string& timestamp) const = 0;

  // Returns whether the session still reads at `timestamp`. Reading the catalog can take it back to
  // the present.
  virtual bool IsAt(Connection& connection, const std::string& timestamp) const = 0;
  // Returns whether a session that has entered the past could leave it without an error.
  virtual bool IsFragile() const = 0;

  // Returns whether a database that the filter could select may have had DDL since then.
  virtual bool HadDdlSince(Connection& connection, const std::string& timestamp,
                           const TableFilter& filter) const = 0;

  // Returns how long the timestamp's rows are kept, or nothing if the server collects no garbage.
  // It leaves the session as it is.
  virtual std::optional<SnapshotLife> LifeOf(Connection& connection,
                                             const std::string& timestamp) const = 0;
};

// InnoDB's strict mode refuses a table whose widest possible row is too wide, though the dump's
// server held it and all its rows.
inline constexpr const char* kLenientRowSize = "innodb_strict_mode = 0";

// These are the names of those dialects.
inline constexpr std::string_view kMysql = "MySQL";
inline constexpr std::string_view kTidb = "TiDB";

// Holds all that differs between kinds of server. Any thread may use it.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual std::string_view name() const = 0;
  const Traits& traits() const { return traits_; }
  // Completes the traits with whether the server is a replica. No other thread may use it
  // meanwhile.
  void LookForSource(Connection& connection);
  // Returns the server's history, or null where only a lock makes sessions share a snapshot.
  virtual const History* history() const { return nullptr; }

  // Returns the settings of every session, each as `name = value`. A server that lacks one of them
  // does without.
  virtual std::vector<std::string> SessionSettings() const = 0;
  // Applies the settings of a session that loads rows. The default is for InnoDB.
  virtual void PrepareToLoad(Connection& connection) const;
  // Returns the settings that follow from a plan, besides the quota.
  virtual SessionVariables PlanSettings(const Plan& /*plan*/) const { return {}; }

  // Returns why the quota would not stop this account's sessions, and the fix, or "" if it would.
  virtual std::string WhyQuotaIsVoid(Connection& connection) const = 0;

  // Returns what the server holds with warm caches and none of our sessions at work.
  virtual Bytes BaselineMemory(Connection& connection) const = 0;
  // Returns the part of what the server holds now that no waiting would free. Any account can tell.
  virtual Bytes SettledMemory(Connection& connection) const = 0;
  // Returns what the server holds now. If the account cannot see that, it returns nothing or throws
  // kAccessDenied.
  virtual std::optional<MemoryUse> MemoryInUse(Connection& connection, Bytes baseline) const = 0;
  // Returns the most that any of these sessions has held, or 0 if the server does not say.
  virtual Bytes PeakOfSessions(Connection& /*connection*/,
                               const std::vector<int64_t>& /*ids*/) const {
    return 0;
  }
  // Returns the traits' costs, as the server's settings change them. The default is for InnoDB.
  virtual ServerCosts ReadCosts(Connection& connection) const;
  // Returns whether it is known to have no more processors than log threads that may spin.
  virtual bool LogMaySpinOnEveryProcessor(Connection& /*connection*/) const { return false; }
  // Returns how many committed transactions have undo records that wait for a reader. It may return
  // nothing, or throw kAccessDenied.
  virtual std::optional<int64_t> ReadHistoryLength(Connection& /*connection*/) const {
    return std::nullopt;
  }

  // Changes the keys of `tables`, which are of one database and sorted, to those that scan best,
  // and lists the partitions that are to be read one by one. The default only lists the partitions
  // of tables that have no key. `condition` selects them, or more, in information_schema.
  virtual void ChooseKeys(Connection& connection, std::span<Table> tables,
                          const std::string& condition) const;

  // Returns what SHOW CREATE TABLE printed, as a statement that creates the same table.
  virtual std::string RepairDefinition(std::string create) const { return create; }

  // These take another server's SHOW CREATE, and return it as this server can hold it.
  virtual FittedDefinition FitTable(std::string create, const KnowsCollation& /*knows*/) const {
    return {std::move(create)};
  }
  virtual FittedDefinition FitDatabase(std::string create, const KnowsCollation& /*knows*/) const {
    return {std::move(create)};
  }
  // Returns whether latin1 text from a server whose dialect has that name must be sent as UTF-8.
  virtual bool NeedsLatin1Transcoded(std::string_view /*source*/) const { return false; }
  // Returns whether such a server's latin1 is the bytes that its clients sent, where this one's is
  // text.
  bool NeedsLatin1AsSent(std::string_view source) const {
    return source == kTidb && name() != kTidb;
  }
  // Returns whether the server fills the table's primary key with random ids.
  virtual bool HasRandomKey(Connection& /*connection*/, const TableName& /*table*/) const {
    return false;
  }

  // Returns false if a table's placement is only a comment to this session.
  virtual bool UsesPlacement(Connection& /*connection*/) const { return false; }
  // Returns the placement policies that these databases use, or all policies if no database is
  // given. They are sorted.
  virtual std::vector<std::string> ListPolicies(
      Connection& /*connection*/, const std::vector<std::string>& /*databases*/) const {
    return {};
  }
  // Returns the last value that a sequence may have handed out, or empty if it is unused. The
  // default is MariaDB's.
  virtual std::string ReadLastValue(Connection& connection, const TableName& sequence) const;

  // Afterwards the sequence hands out no value up to `last_value`, or with ", 0" after that, none
  // before it. It never moves back. The default is MariaDB's.
  virtual void AdvanceSequence(Connection& connection, const TableName& sequence,
                               const std::string& last_value) const;

  // Returns the statement that shows where the binary log ends, and which databases it takes.
  virtual std::string BinlogStatusQuery() const { return "SHOW MASTER STATUS"; }

  // Returns the present position in the binary log, or nothing if the log is off.
  virtual std::optional<BinlogPosition> ReadBinlogPosition(Connection& connection) const = 0;
  // Returns the log position of the session's snapshot, on a server that can tell without a lock.
  virtual std::optional<BinlogPosition> ReadSnapshotPosition(Connection& /*connection*/) const {
    return std::nullopt;
  }

  // Returns a query that lists a replica's sources and its lag behind each, or "" if there is none.
  virtual std::string ReplicaStatusQuery(Connection& /*connection*/) const { return ""; }

  // Returns the GTIDs that the server has logged or applied.
  virtual std::string ReadGtidHistory(Connection& /*connection*/) const { return ""; }
  // Makes a server with no GTID history count these as applied.
  virtual void SetGtidHistory(Connection& /*connection*/, const std::string& /*gtid_set*/) const {}
  // Returns the statements that start replication from `from`, by GTID if `by_gtid`.
  virtual std::string StartReplication(const SourcePosition& /*from*/, bool /*by_gtid*/) const {
    return "";
  }

  // Returns what a table has besides its definition and its triggers, such as "the TiFlash
  // replicas", by the table's name.
  virtual std::map<std::string, std::string> ListAttachments(
      Connection& /*connection*/, const std::string& /*database*/) const {
    return {};
  }
  // Returns why the table can be neither dropped, emptied nor renamed, or "" if it can.
  virtual std::string WhyPinned(Connection& /*connection*/, const TableName& /*table*/) const {
    return "";
  }

  // Returns whether DDL is still running on the table. Without named locks, this is how to wait for
  // the DDL of a session that was killed.
  virtual bool HasUnfinishedDdl(Connection& /*connection*/, const TableName& /*table*/) const {
    return false;
  }
  // Returns how ADD INDEX sorts, or nothing where it is better not to add an index afterwards. The
  // default is for InnoDB.
  virtual std::optional<IndexSorting> ReadSorting(Connection& connection) const;
  // Makes sure that no id which was loaded into the table is handed out again.
  virtual void RebaseIds(Connection& /*connection*/, const TableName& /*table*/) const {}

  // Returns a number for each table name: 0 where the statistics are current, and more the further
  // they are off. A table with no statistics is absent. The default reads InnoDB's statistics.
  virtual std::map<std::string, double> ReadStaleness(Connection& connection,
                                                      const std::string& database) const;

  // Returns the memory to offer one table's ANALYZE.
  virtual Bytes AnalyzeMemory(const Plan& plan) const;
  // Returns whether loading that much could make the server's own ANALYZE take more than `memory`.
  virtual bool MayOutgrowAnalyze(TableSize /*coming*/, Bytes /*memory*/) const { return false; }
  // Returns one statement that analyzes all of a table which holds just `size`, and its cost.
  virtual AnalyzeSteps PlanSmallAnalyze(const TableName& table, int64_t /*columns*/,
                                        TableSize /*size*/) const {
    return {.statements = {traits().topology.AnalyzeStatement() + table.Quoted()}};
  }
  // Returns whether PlanAnalyze() needs more of the table than its name.
  virtual bool AnalyzeNeedsColumns(Connection& /*connection*/,
                                   const AnalyzeRequest& /*request*/) const {
    return true;
  }
  // Returns the steps that analyze the table. It may scan the table, in bounded memory.
  virtual AnalyzeSteps PlanAnalyze(Connection& connection, const Table& table,
                                   const AnalyzeRequest& request) const = 0;

 protected:
  explicit Dialect(Traits traits) : traits_(std::move(traits)) {}

  // Returns the size of InnoDB's log buffer and pool. `filled` leaves out the pages that the pool
  // has yet to use.
  static Bytes InnodbBuffers(Connection& connection, bool filled);

  // Completes a replica's own position, which may be empty, with its source's and `gtid_set`.
  // `word` is what the server calls a source: Source or Master.
  BinlogPosition WithSource(Connection& connection, BinlogPosition own, std::string gtid_set,
                            std::string_view word) const;
  // Returns the options of a CHANGE MASTER that say where to connect and, unless `by_gtid` is
  // given, where to begin.
  static std::string SourceOptions(const SourcePosition& from, std::string_view word,
                                   std::string_view by_gtid);

 private:
  Traits traits_;
};

std::unique_ptr<Dialect> MakeMysqlDialect(Connection& connection);
std::unique_ptr<Dialect> MakeMariadbDialect(Connection& connection);
// Returns null if the server is not TiDB.
std::unique_ptr<Dialect> MakeTidbDialect(Connection& connection, const Endpoint& endpoint);

// `version` is the text of VERSION().
std::unique_ptr<Dialect> DialectFor(Connection& connection, const Endpoint& endpoint,
                                    std::string_view version);

// Returns the columns on which a histogram can tell the optimizer something.
std::vector<std::string> HistogramColumns(const Table& table);

}  // namespace headroom
