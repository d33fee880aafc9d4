#include "engine/load/target/table_checks.h"

#include "engine/sql/dialect/in_database.h"

namespace headroom {

void RebaseIds(Attempt& attempt, ServerLink& link, Loader& loader, const TableRecord& table) {
  try {
    link.dialect().RebaseIds(loader.connection(), table.load_name);
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    attempt.tracker().Note(
        "The account may not ALTER the tables, so another instance of the server "
        "may hand out an id that was imported; grant it ALTER.");
  }
}

void CheckRowCount(Attempt& attempt, ServerLink& link, Loader& loader, const TableRecord& table,
                   bool may_hold_more) {
  // Several of the dump's rows may collide with one that is there.
  if (attempt.request().import.if_duplicate != IfDuplicate::kFail) return;
  const int64_t expected = table.size.rows;
  int64_t found = 0;
  try {
    const auto ticket = loader.session().Admit(link.planner().NarrowCost());
    found = loader.connection().Integer("SELECT COUNT(*) FROM " + table.AllRows());
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    attempt.tracker().Note(
        "The account may not count the imported rows; grant it SELECT on the tables.");
    return;
  }
  may_hold_more = may_hold_more || attempt.request().import.if_exists == IfExists::kAppend;
  if (found == expected || (found > expected && may_hold_more)) return;
  throw Error(Reason::kRowsDiffer, "{} holds {} after the import, where the dump has {}; {}",
              table.destination.Display(), Count(found, "row"), expected, kRowsDifferFix);
}

bool ClosesTables(const ServerLink& link) {
  return link.planner().IsTight() && link.planner().costs().table_caches;
}

// This changes nothing. A file of mysqldump's has it after each table's rows, and so leaves few
// open.
void CloseTable(const ServerLink& link, Connection& connection, const TableName& table) {
  if (!ClosesTables(link)) return;
  try {
    ExecuteIn(connection, link.dialect(), table.database,
              fmt::format("ALTER TABLE {} ENABLE KEYS", table.Quoted()));
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
  }
}

}  // namespace headroom
