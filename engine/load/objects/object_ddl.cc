#include "engine/load/objects/object_ddl.h"

#include <sstream>

#include "engine/sql/catalog/grants.h"

namespace headroom {

bool Holds(const Traits& traits, ObjectKind kind) {
  if (kind == ObjectKind::kSequence) return traits.sequences;
  return traits.stored_programs || !IsStoredProgram(kind);
}

bool TryValue(Connection& connection, std::string_view name, std::string_view value) {
  try {
    connection.Execute(fmt::format("SET SESSION {} = {}", name, QuoteString(value)));
    return true;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed) throw;
    return false;
  }
}

void SetKnownModes(Connection& connection, const std::string& sql_mode) {
  if (sql_mode == kServersSqlMode) {
    connection.Execute("SET SESSION sql_mode = DEFAULT");
    return;
  }
  if (TryValue(connection, "sql_mode", sql_mode)) return;
  connection.Execute("SET SESSION sql_mode = ''");
  std::istringstream modes(sql_mode);
  std::string known;
  for (std::string mode; std::getline(modes, mode, ',');) {
    if (TryValue(connection, "sql_mode", known + mode)) known += mode + ",";
  }
}

std::string DescribeGrantsOn(Connection& connection, const Object& object) {
  if (object.kind != ObjectKind::kFunction && object.kind != ObjectKind::kProcedure) return "";
  std::vector<std::string> accounts;
  try {
    connection.Query(fmt::format("SELECT CONCAT(User, '@', Host) FROM mysql.procs_priv WHERE Db = "
                                 "{} AND Routine_name = {} AND Routine_type = UPPER('{}')",
                                 QuoteString(object.name.database), QuoteString(object.name.table),
                                 NameOf(object.kind)),
                     [&](const Row& row) { accounts.emplace_back(row[0]); });
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    return "any grants on it";
  }
  return accounts.empty() ? "" : "the grants on it to " + ListSome(accounts, 20);
}

void DropObject(Tracker& tracker, Connection& connection, const Object& object) {
  if (const std::string grants = DescribeGrantsOn(connection, object); !grants.empty())
    tracker.Note(
        fmt::format("Replacing {} revokes {}; grant them again.", object.Display(), grants));
  connection.Execute(fmt::format("DROP {} IF EXISTS {}", NameOf(object.kind), object.Quoted()));
}

DefinerRights::DefinerRights(Connection& connection)
    : account_(connection.FirstRow("SELECT CURRENT_USER()").at(0)) {
  const Grants grants(connection);
  sets_any_ = grants.Has("SUPER") || grants.Has("SET_ANY_DEFINER") || grants.Has("SET_USER_ID") ||
              grants.Has("SET USER");
}

void DefinerRights::Require(const std::string& definer, const Object& object) const {
  if (sets_any_ || definer.empty() || definer == account_) return;
  throw Error(Reason::kAccessDenied,
              "the account may not give {} its definer {}; set definers: Strip (--definers strip), "
              "or use an account that may",
              object.Display(), definer);
}

}  // namespace headroom
