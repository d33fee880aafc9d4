#include "engine/dump/snapshot.h"

#include <algorithm>

#include "engine/dump/locked_snapshot.h"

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

std::unique_ptr<TableLocks> MakeTableLocks(JobContext& context) {
  if (context.dialect().history() != nullptr) return nullptr;
  context.HoldTables();
  return std::make_unique<TableLocks>(context);
}

Snapshot OpenSnapshot(JobContext& context, const std::vector<Table>& tables,
                      const std::string& timestamp, TableLocks* locks,
                      const std::function<void()>& hold_again) {
  return locks == nullptr ? OpenAtTimestamp(context, timestamp)
                          : OpenLockedSnapshot(context, tables, *locks, hold_again);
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
