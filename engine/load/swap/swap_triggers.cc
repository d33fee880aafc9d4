#include "engine/load/swap/swap_triggers.h"

#include <algorithm>

#include "engine/load/objects/object_ddl.h"
#include "engine/load/plan/definitions/derived_names.h"
#include "engine/load/target/gentle_ddl.h"

namespace headroom {
namespace {

// Returns the names of the table's triggers in their order.
std::vector<std::string> ListTriggers(Connection& connection, const TableName& table) {
  std::vector<std::string> names;
  connection.Query(
      fmt::format("SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA "
                  "= {} AND EVENT_OBJECT_TABLE = {} ORDER BY ACTION_ORDER",
                  QuoteString(table.database), QuoteString(table.table)),
      [&](const Row& row) { names.emplace_back(row[0]); });
  return names;
}

bool HasName(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

// Returns "" if none of `names` is.
std::string FindStandIn(const std::vector<std::string>& names, const Object& trigger) {
  const auto found = std::ranges::find_if(names, [&](const std::string& name) {
    return IsTemporaryName(name, trigger.table, trigger.name.table);
  });
  return found == names.end() ? "" : *found;
}

void DropTrigger(Connection& connection, const std::string& database, const std::string& name) {
  connection.Execute("DROP TRIGGER IF EXISTS " + TableName{database, name}.Quoted());
}

// The lock keeps writes from meeting the triggers in another order. Without it each still runs
// once.
void WithWriteLock(Connection& connection, const TableName& table,
                   const std::function<void()>& step) {
  try {
    connection.Execute(fmt::format("LOCK TABLES {} WRITE", table.Quoted()));
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied && error.code() != kSqlNoSuchTable) throw;
  }
  try {
    step();
  } catch (const SqlError& error) {
    if (!error.ended_connection()) connection.Execute("UNLOCK TABLES");
    throw;
  }
  connection.Execute("UNLOCK TABLES");
}

}  // namespace

void AddStandIns(Attempt& attempt, ServerLink& link, const SwappedTable& table,
                 const Triggers& triggers) {
  if (triggers.empty()) return;
  const ImportOptions& options = attempt.request().import;
  const std::vector<std::string> present = ListTriggers(link.control(), table.shadow());
  const std::vector<std::string> live = ListTriggers(link.control(), table.name());
  const auto connection = link.BorrowControl();
  for (const auto& [statement, settings] : triggers) {
    if (!FindStandIn(present, statement.object).empty()) continue;
    PrepareFor(*connection, statement.object, *settings, options);
    try {
      connection->Execute(statement.StandIn(live));
    } catch (const SqlError& error) {
      if (!error.is_about_definition() && error.reason() != Reason::kAccessDenied) throw;
      // It fails again with the other objects, and is reported there.
      if (options.skip_unsupported) continue;
      throw Error(
          Reason::kUnsupportedSchema,
          "the tables were not exchanged, because {} cannot be created: {}; fix that and run the "
          "import again, or go on without it with skipUnsupported (--skip-unsupported)",
          statement.object.Display(), Abbreviate(error.what(), 300));
    }
  }
}

// Nobody writes to the old table, so it may have both triggers for a moment.
void RenameOldTriggers(ServerLink& link, const TableName& old, const std::string& suffix) {
  if (!link.traits().stored_programs) return;
  const std::string& database = old.database;
  const std::vector<std::string> present = ListTriggers(link.control(), old);
  for (const std::string& name : present) {
    if (name.ends_with(suffix)) continue;
    const Object trigger{ObjectKind::kTrigger, {database, name}, old.table};
    const Object renamed{ObjectKind::kTrigger,
                         {database, Suffixed(name, "", 64 - suffix.size()) + suffix},
                         old.table};
    const auto connection = link.BorrowControl();
    const ObjectDefinition definition =
        ReadDefinition(*connection, link.dialect(), trigger).value();
    PrepareFor(*connection, renamed, definition.settings, {});
    if (!HasName(present, renamed.name.table)) {
      connection->Execute(
          ObjectStatement::For(Tokenize(definition.create, definition.settings.at("sql_mode")),
                               trigger, renamed, Renamer({}), {})
              .Sql());
    }
    DropTrigger(*connection, database, name);
  }
}

void ReplaceStandIns(Attempt& attempt, ServerLink& link, const SwappedTable& table,
                     const Triggers& triggers) {
  if (triggers.empty()) return;
  const auto connection = link.BorrowControl();
  RunGently(attempt, link, *connection, [&] {
    PrepareFor(*connection, {}, {}, {});  // An earlier try has left a trigger's settings.
    const std::vector<std::string> present = ListTriggers(*connection, table.name());
    WithWriteLock(*connection, table.name(), [&] {
      for (const auto& [statement, settings] : triggers) {
        const Object& trigger = statement.object;
        const std::string stand_in = FindStandIn(present, trigger);
        if (stand_in.empty()) continue;
        PrepareFor(*connection, trigger, *settings, attempt.request().import);
        if (!HasName(present, trigger.name.table))
          ExecuteObject(attempt.tracker(), *connection, statement, statement.Sql());
        DropTrigger(*connection, trigger.name.database, stand_in);
      }
    });
  });
}

}  // namespace headroom
