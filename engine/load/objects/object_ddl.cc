#include "engine/load/objects/object_ddl.h"

#include <algorithm>
#include <sstream>

#include "engine/load/plan/definitions/collations.h"
#include "engine/load/target/definition_fitter.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/grants.h"
#include "engine/sql/dialect/in_database.h"
#include "engine/sql/syntax/definitions.h"

namespace headroom {
namespace {

bool ExecuteAndNoteDefiner(Tracker& tracker, Connection& connection, const std::string& sql) {
  constexpr int64_t kEventInThePast = 1588;
  connection.Execute(sql);
  bool is_kept = true;
  if (connection.WarningCount() == 0) return is_kept;
  connection.Query("SHOW WARNINGS", [&](const Row& row) {
    if (row.Integer(1) == kEventInThePast) is_kept = false;
    if (row.Integer(1) != kSqlNoSuchDefiner) return;
    tracker.Note(fmt::format(
        "{}, so its views and stored programs cannot run; create that account.", row[2]));
  });
  return is_kept;
}

}  // namespace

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

void PrepareFor(Connection& connection, const Object& object,
                const std::map<std::string, std::string>& settings, const ImportOptions& options) {
  connection.Execute(
      "SET SESSION sql_mode = '', time_zone = '+00:00', character_set_connection = utf8mb4");
  for (const auto& [name, value] : settings) {
    if (name == "time_zone") connection.Execute("SET SESSION time_zone = " + QuoteString(value));
    // A script may name a character set alone, which then has its default collation.
    if (name == "collation_connection" &&
        !TryValue(connection, name, MapCollation(value, options.collations)))
      TryValue(connection, "character_set_connection", CharsetOfCollation(value));
    if (name == "sql_mode") SetKnownModes(connection, value);
  }
  if (!object.name.database.empty()) connection.Execute("USE " + QuoteName(object.name.database));
}

bool ExecuteObject(Tracker& tracker, Connection& connection, const ObjectStatement& statement,
                   const std::string& sql) {
  if (statement.is_held_back) {
    tracker.Note(
        "Events are created disabled; enable them with ALTER EVENT, or import with enableEvents "
        "(--enable-events).");
  }
  const std::string& charset = statement.charset;
  if (charset.empty() || !TryValue(connection, kObjectCharset, charset))
    return ExecuteAndNoteDefiner(tracker, connection, sql);
  const auto use_utf8 = [&] { connection.Execute("SET SESSION character_set_client = utf8mb4"); };
  try {
    std::vector<std::string> converted = {sql, "1"};
    if (!IsAscii(sql)) {
      converted = connection.Definition(fmt::format(
          "SELECT sent, HEX(CONVERT(sent USING utf8mb4)) = HEX(own) FROM (SELECT own, CONVERT(own "
          "USING {}) sent FROM (SELECT _utf8mb4 {} own) a) b",
          QuoteName(charset), QuoteBytes(sql)));
    }
    const bool fits = converted.at(1) == "1";
    if (!fits) use_utf8();
    const bool is_kept = ExecuteAndNoteDefiner(tracker, connection, fits ? converted.at(0) : sql);
    use_utf8();
    return is_kept;
  } catch (const SqlError& error) {
    if (!error.ended_connection()) use_utf8();
    throw;
  }
}

void DropObject(Connection& connection, const Dialect& dialect, const Object& object) {
  ExecuteIn(connection, dialect, object.name.database,
            fmt::format("DROP {} IF EXISTS {}", NameOf(object.kind), object.Quoted()));
}

// A body is not parsed whole, so what looks like a table there may be a variable or a column.
std::optional<Omission> FindOutside(Connection& connection, const ObjectStatement& statement) {
  for (const TableName& name : statement.outside) {
    if (EqualsIgnoringCase(name.database, "NEW") || EqualsIgnoringCase(name.database, "OLD"))
      continue;
    if (name.table.empty() && std::ranges::binary_search(ListDatabases(connection), name.database))
      return statement.object.Omitted("it calls a routine of " + name.database);
    if (!name.table.empty() && MayExist(connection, name))
      return statement.object.Omitted("it uses " + name.Display());
  }
  return std::nullopt;
}

ObjectRules::ObjectRules(Connection& connection, const Traits& traits)
    : connection_(connection),
      distrusts_programs_(traits.topology.distrusts_programs),
      account_(connection.FirstRow("SELECT CURRENT_USER()").at(0)) {
  const Grants grants(connection);
  sets_any_definer_ = grants.Has("SUPER") || grants.Has("SET_ANY_DEFINER") ||
                      grants.Has("SET_USER_ID") || grants.Has("SET USER");
  is_trusted_ = grants.Has("SUPER") || (sets_any_definer_ && traits.any_definer_is_trusted);
}

void ObjectRules::RequireDefiner(const ObjectStatement& statement) const {
  const std::string definer = statement.Definer();
  if (sets_any_definer_ || definer.empty() || definer == account_) return;
  throw Error(Reason::kAccessDenied,
              "the account may not give {} its definer {}; set definers: Strip (--definers strip), "
              "or use an account that may",
              statement.object.Display(), definer);
}

std::string ObjectRules::WhyRefused(const ObjectStatement& statement) const {
  const bool is_function = statement.object.kind == ObjectKind::kFunction;
  if (distrusts_programs_ && (is_function || statement.object.kind == ObjectKind::kTrigger)) {
    if (!is_trusted_)
      return "with a binary log it takes SUPER, or log_bin_trust_function_creators = ON";
    if (is_function && !statement.IsSafeToLog())
      return "with a binary log it must be DETERMINISTIC or only read, unless "
             "log_bin_trust_function_creators = ON";
  }
  return WhyNotCollated(connection_, statement.tokens);
}

}  // namespace headroom
