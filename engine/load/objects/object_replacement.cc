#include "engine/load/objects/object_replacement.h"

#include <spdlog/spdlog.h>

#include "engine/load/objects/object_ddl.h"

namespace headroom {
namespace {

std::optional<ObjectDefinition> FindDefinition(Connection& catalog, const Dialect& dialect,
                                               const Object& object) {
  constexpr unsigned kNoSuchRoutine = 1305;
  constexpr unsigned kNoSuchEvent = 1539;
  try {
    return ReadDefinition(catalog, dialect, object);
  } catch (const SqlError& error) {
    if (error.code() != kNoSuchRoutine && error.code() != kNoSuchEvent) throw;
    return std::nullopt;
  }
}

bool IsSameRoutine(Connection& connection, const ObjectStatement& statement,
                   const ObjectDefinition& old) {
  const std::string& mode = old.settings.at("sql_mode");
  const ObjectStatement before{statement.object, Tokenize(old.create, mode)};
  const std::vector<std::string> session = connection.FirstRow("SELECT CURRENT_USER(), @@sql_mode");
  const std::string definer = statement.Definer();
  return statement.HasBodyOf(before.tokens) && session.at(1) == mode &&
         before.Definer() == (definer.empty() ? session.at(0) : definer);
}

// Returns the statements that give back the grants which the server revokes with a routine.
std::vector<std::string> ReadGrantsOn(Tracker& tracker, Connection& catalog,
                                      const Object& routine) {
  std::vector<std::string> grants;
  try {
    catalog.Query(
        fmt::format("SELECT REPLACE(Proc_priv, 'Grant', 'Grant option'), User, Host FROM "
                    "mysql.procs_priv WHERE Proc_priv <> '' AND Db = {} "
                    "AND Routine_name = {} AND Routine_type = UPPER('{}')",
                    QuoteString(routine.name.database), QuoteString(routine.name.table),
                    NameOf(routine.kind)),
        [&](const Row& row) {
          grants.push_back(fmt::format("GRANT {} ON {} {} TO {}@{}", row[0], NameOf(routine.kind),
                                       routine.Quoted(), QuoteName(row[1]), QuoteName(row[2])));
        });
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    tracker.Note(fmt::format(
        "Replacing {} revokes any grants on it, which the account may not read; grant them again.",
        routine.Display()));
  }
  return grants;
}

// If the new one is refused, the old one comes back.
void DropAndCreate(Tracker& tracker, Connection& connection, const ObjectStatement& statement,
                   const std::optional<ObjectDefinition>& old,
                   const std::function<void()>& afterwards) {
  const Object& object = statement.object;
  connection.Execute(fmt::format("DROP {} IF EXISTS {}", NameOf(object.kind), object.Quoted()));
  try {
    ExecuteObject(tracker, connection, statement, statement.Sql());
  } catch (const SqlError& error) {
    if (!old || error.ended_connection()) throw;
    connection.Execute(old->create);
    afterwards();
    throw;
  }
  afterwards();
}

bool HasEvent(Connection& catalog, const Object& event, std::string_view condition) {
  return catalog.Integer(fmt::format("SELECT COUNT(*) FROM information_schema.EVENTS WHERE "
                                     "EVENT_SCHEMA = {} AND EVENT_NAME = {} AND {}",
                                     QuoteString(event.name.database),
                                     QuoteString(event.name.table), condition)) > 0;
}

}  // namespace

bool IsEventEnabled(Connection& catalog, const Object& event) {
  return HasEvent(catalog, event, "STATUS = 'ENABLED'");
}

bool HasExpired(Connection& catalog, const Object& created) {
  return created.kind == ObjectKind::kEvent && !HasEvent(catalog, created, "TRUE");
}

void ReplaceObject(Tracker& tracker, const Dialect& dialect, Connection& connection,
                   Connection& catalog, ObjectStatement statement) {
  const Object& object = statement.object;
  const bool is_event = object.kind == ObjectKind::kEvent;
  if (is_event && IsEventEnabled(catalog, object)) statement.SetEventState(true);
  if (object.kind == ObjectKind::kView || dialect.traits().replaces_routines) {
    // An event that is not kept has replaced nothing.
    if (!ExecuteObject(tracker, connection, statement, statement.OrReplace()))
      DropObject(connection, dialect, object);
    return;
  }
  const std::optional<ObjectDefinition> old = FindDefinition(catalog, dialect, object);
  if (is_event) return DropAndCreate(tracker, connection, statement, old, [] {});
  // Its callers would find none for a moment, so one that has not changed is left alone.
  if (old && IsSameRoutine(connection, statement, *old)) return;
  const std::vector<std::string> grants =
      old ? ReadGrantsOn(tracker, catalog, object) : std::vector<std::string>();
  for (const std::string& grant : grants) spdlog::info("Keeping {}", grant);
  DropAndCreate(tracker, connection, statement, old, [&] {
    for (const std::string& grant : grants) {
      try {
        connection.Execute(grant);
      } catch (const SqlError& error) {
        if (error.reason() != Reason::kAccessDenied) throw;
        tracker.Note(
            fmt::format("The account may not give back a grant that went with {}; run: {}.",
                        object.Display(), grant));
      }
    }
  });
}

}  // namespace headroom
