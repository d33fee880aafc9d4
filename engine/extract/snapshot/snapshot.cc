#include "engine/extract/snapshot/snapshot.h"

#include <algorithm>

#include "engine/extract/snapshot/locked_snapshot.h"

namespace headroom {
namespace {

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
Snapshot OpenAtTimestamp(Attempt& attempt, ServerLink& link, const std::string& timestamp) {
  Snapshot snapshot{.method = timestamp.empty() ? Consistency::kNone : Consistency::kSnapshot,
                    .timestamp = timestamp};
  link.AdoptPlan();
  for (int i = 0; i < link.plan().threads; ++i) {
    Session& session = *snapshot.sessions.emplace_back(std::make_unique<Session>(attempt, link));
    if (!timestamp.empty()) link.dialect().history()->Enter(session.connection(), timestamp);
  }
  return snapshot;
}

}  // namespace

std::string ChooseTimestamp(Attempt& attempt, ServerLink& link, const std::string& unfinished) {
  const DumpOptions& options = attempt.request().dump;
  const History* history = link.dialect().history();
  if (history == nullptr && !options.snapshot.empty()) {
    throw Error(Reason::kInvalidSpec, "{} cannot be read at a given snapshot; remove that option",
                link.dialect().name());
  }
  if (history == nullptr || options.consistency == Consistency::kNone) return "";
  if (options.consistency == Consistency::kFlush || options.consistency == Consistency::kLock) {
    throw Error(Reason::kInvalidSpec, "{} has no lock for consistency {}, and needs none; use auto",
                link.dialect().name(), NameOf(options.consistency));
  }

  Connection& control = link.control();
  if (!unfinished.empty() && TryEnter(*history, control, unfinished)) return unfinished;
  // On a connection of its own, since a failed attempt to enter leaves a session in no known state.
  std::string timestamp = history->Resolve(*link.ConnectAside(attempt.stop()), options.snapshot);
  if (TryEnter(*history, control, timestamp)) return timestamp;
  throw Error(Reason::kInvalidSpec,
              "the snapshot {} has been garbage-collected; give a later one, or raise "
              "tidb_gc_life_time before the next",
              timestamp);
}

bool CatalogIsOf(ServerLink& link, const std::string& timestamp, const TableFilter& filter) {
  const History* history = link.dialect().history();
  if (timestamp.empty() || history->IsAt(link.control(), timestamp)) return true;
  const bool changed = history->HadDdlSince(link.control(), timestamp, filter);
  history->Enter(link.control(), timestamp);
  return !changed;
}

std::unique_ptr<TableLocks> MakeTableLocks(Attempt& attempt, ServerLink& link) {
  if (link.dialect().history() != nullptr) return nullptr;
  link.planner().HoldTables();
  return std::make_unique<TableLocks>(attempt, link);
}

Snapshot OpenSnapshot(Attempt& attempt, ServerLink& link, const std::vector<Table>& tables,
                      const std::string& timestamp, TableLocks* locks,
                      const std::function<void()>& hold_again) {
  return locks == nullptr ? OpenAtTimestamp(attempt, link, timestamp)
                          : OpenLockedSnapshot(attempt, link, tables, *locks, hold_again);
}

void RequireNoNewTables(Attempt& attempt, ServerLink& link, const std::vector<Table>& tables,
                        const std::set<TableName>& left_out) {
  const TableFilter filter(attempt.request().tables);
  const auto connection = link.ConnectAside(attempt.stop());
  std::vector<TableName> unlisted;  // Views too.
  for (const std::string& database : ListDatabases(*connection)) {
    if (!filter.MayMatch(database)) continue;
    connection->Query(
        "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = " +
            QuoteString(database),
        [&](const Row& row) {
          TableName name{std::string(row[0]), std::string(row[1])};
          if (filter.Matches(name) && !left_out.contains(name) &&
              !std::ranges::binary_search(tables, name, {}, &Table::name))
            unlisted.push_back(std::move(name));
        });
  }
  for (const TableName& name : unlisted) {
    const std::optional<Table> table = FindTable(*connection, link.dialect(), name);
    if (!table || table->name != name || table->IsHeadrooms()) continue;
    throw Error(
        Reason::kSourceChanged,
        "{} was created while the dump began; if that recurs, leave such tables out with a filter",
        name.Display());
  }
}

}  // namespace headroom
