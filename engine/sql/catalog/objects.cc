#include "engine/sql/catalog/objects.h"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>

#include "engine/sql/dialect/dialect.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {
namespace {

// It must follow the view's SHOW CREATE at once. Where that gives no warning, only a query tells.
bool IsInvalidView(Connection& connection, const Dialect& dialect, const TableName& view) {
  constexpr unsigned kViewInvalid = 1356;
  if (dialect.traits().warns_of_invalid_views) {
    bool is_invalid = false;
    if (connection.WarningCount() == 0) return false;
    connection.Query("SHOW WARNINGS", [&](const Row& row) {
      is_invalid = is_invalid || row.Integer(1) == kViewInvalid;
    });
    return is_invalid;
  }
  try {
    connection.Execute(fmt::format("SELECT 1 FROM {} LIMIT 0", view.Quoted()));
    return false;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed) throw;
    return error.code() == kViewInvalid || error.code() == kSqlNoSuchTable;
  }
}

// Writes a string that has backslash escapes without them.
void Respell(Token& string) {
  std::string value = string.Value();
  RE2::GlobalReplace(&value, "'", "''");
  string.text = "'" + value + "'";
}

// The server prints a program's comment with backslash escapes, even for a mode that has none.
void RespellComment(Connection& connection, const Object& object, ObjectDefinition& definition) {
  const std::string& sql_mode = definition.settings.at("sql_mode");
  if (!Contains(sql_mode, "NO_BACKSLASH_ESCAPES") || object.kind == ObjectKind::kTrigger) return;
  Tokens tokens = Tokenize(definition.create, sql_mode);
  const auto word = std::ranges::adjacent_find(tokens, [](const Token& one, const Token& next) {
    return one.Is("COMMENT") && next.kind == Token::Kind::kString;
  });
  if (word == tokens.end() || !Contains(word[1].text, "\\")) return;
  // If the program has none, that was a comment in its body, which is printed as it was written.
  const bool is_event = object.kind == ObjectKind::kEvent;
  if (connection.Integer(fmt::format(
          "SELECT COUNT(*) FROM information_schema.{0}S WHERE {0}_SCHEMA = {1} AND {0}_NAME = {2} "
          "AND LENGTH({0}_COMMENT) > 0 AND {3}",
          is_event ? "EVENT" : "ROUTINE", QuoteString(object.name.database),
          QuoteString(object.name.table),
          is_event ? "TRUE" : fmt::format("ROUTINE_TYPE = UPPER('{}')", NameOf(object.kind)))) == 0)
    return;
  Respell(word[1]);
  definition.create = Join(tokens);
}

// It does the same with the members of a function's result.
void RespellResult(ObjectDefinition& definition) {
  const std::string& sql_mode = definition.settings.at("sql_mode");
  if (!Contains(sql_mode, "NO_BACKSLASH_ESCAPES")) return;
  Tokens tokens = Tokenize(definition.create, sql_mode);
  auto token = std::ranges::adjacent_find(tokens, [](const Token& one, const Token& next) {
    return one.Is("RETURNS") && next.IsOneOf({"ENUM", "SET"});
  });
  for (; token != tokens.end() && !token->Is(")"); ++token) {
    if (token->kind == Token::Kind::kString) Respell(*token);
  }
  definition.create = Join(tokens);
}

struct Listing {
  // It gives the database, the kind, the name and a trigger's table, and ends in the column that
  // holds the database.
  std::string_view query;
  std::string_view order;
};

std::vector<Object> List(Connection& connection, const std::string& database,
                         std::initializer_list<Listing> listings) {
  std::vector<Object> objects;
  const bool ignores_case = connection.Integer("SELECT @@lower_case_table_names") != 0;
  for (const auto& [query, order] : listings) {
    connection.Query(
        fmt::format("{} = {} ORDER BY {}", query, QuoteString(database), order),
        [&](const Row& row) {
          const auto kind = ParseEnum<ObjectKind>(row[1]);
          if (kind && (ignores_case || row[0] == database))
            objects.push_back({*kind, {database, std::string(row[2])}, std::string(row[3])});
        });
  }
  return objects;
}

}  // namespace

std::string Object::Quoted() const {
  return name.database.empty() ? QuoteName(name.table) : name.Quoted();
}

std::string Object::Display() const {
  return fmt::format("the {} {}", NameOf(kind), Omitted("").name);
}

Omission Object::Omitted(std::string why) const {
  return {std::string(NameOf(kind)), name.database.empty() ? name.table : name.Display(),
          std::move(why)};
}

std::vector<Object> ListObjects(Connection& connection, const Dialect& dialect,
                                const std::string& database) {
  std::vector<Object> objects =
      List(connection, database,
           {{"SELECT TABLE_SCHEMA, TABLE_TYPE, TABLE_NAME, '' FROM information_schema.TABLES WHERE "
             "TABLE_TYPE IN ('VIEW', 'SEQUENCE') AND TABLE_SCHEMA",
             "TABLE_NAME"}});
  std::ranges::move(ListStoredPrograms(connection, dialect, database), std::back_inserter(objects));
  return objects;
}

std::vector<Object> ListStoredPrograms(Connection& connection, const Dialect& dialect,
                                       const std::string& database) {
  if (!dialect.traits().stored_programs) return {};
  return List(
      connection, database,
      {{"SELECT ROUTINE_SCHEMA, ROUTINE_TYPE, ROUTINE_NAME, '' FROM information_schema.ROUTINES "
        "WHERE ROUTINE_SCHEMA",
        "ROUTINE_NAME"},
       {"SELECT TRIGGER_SCHEMA, 'trigger', TRIGGER_NAME, EVENT_OBJECT_TABLE FROM "
        "information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA",
        "EVENT_OBJECT_TABLE, ACTION_ORDER, TRIGGER_NAME"},
       {"SELECT EVENT_SCHEMA, 'event', EVENT_NAME, '' FROM information_schema.EVENTS WHERE "
        "EVENT_SCHEMA",
        "EVENT_NAME"}});
}

bool IsSelected(const Object& object, const TableFilter& filter) {
  switch (object.kind) {
    case ObjectKind::kPolicy:
      return true;
    case ObjectKind::kSequence:
    case ObjectKind::kView:
      return filter.Matches(object.name);
    case ObjectKind::kTrigger:
      return filter.Matches({object.name.database, object.table});
    default:
      return filter.MatchesWhole(object.name.database);
  }
}

std::string ReadDatabaseCollation(Connection& connection, const std::string& database) {
  const std::vector<std::string> row = connection.FirstRow(
      "SELECT DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = " +
      QuoteString(database));
  return row.empty() ? "" : row[0];
}

std::optional<ObjectDefinition> ReadDefinition(Connection& connection, const Dialect& dialect,
                                               const Object& object) {
  std::vector<std::string> row;
  ObjectDefinition definition;
  try {
    row = connection.Definition(
        fmt::format("SHOW CREATE {} {}", NameOf(object.kind), object.Quoted()));
    if (object.kind == ObjectKind::kView)
      definition.is_invalid = IsInvalidView(connection, dialect, object.name);
    if (object.kind == ObjectKind::kSequence)
      definition.last_value = dialect.ReadLastValue(connection, object.name);
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    return std::nullopt;
  }
  // After the name come the settings that this kind has, the statement, and two of character sets.
  size_t field = 1;
  if (IsStoredProgram(object.kind)) definition.settings["sql_mode"] = row.at(field++);
  if (object.kind == ObjectKind::kEvent) definition.settings["time_zone"] = row.at(field++);
  definition.create = row.at(field);
  if (IsStoredProgram(object.kind) || object.kind == ObjectKind::kView)
    definition.settings["collation_connection"] = row.at(field + 2);
  if (definition.create.empty()) return std::nullopt;
  if (IsStoredProgram(object.kind)) RespellComment(connection, object, definition);
  if (object.kind == ObjectKind::kFunction) RespellResult(definition);
  if (IsStoredProgram(object.kind) &&
      row.at(field + 3) != ReadDatabaseCollation(connection, object.name.database))
    definition.settings[kObjectDatabaseCollation] = row.at(field + 3);
  if (definition.settings.empty() || !dialect.traits().keeps_client_charset) return definition;
  const std::string& charset = row.at(field + 1);
  if (charset != "utf8mb4") definition.settings[kObjectCharset] = charset;
  if (!charset.starts_with("utf8") && charset != "binary" && !IsAscii(definition.create)) {
    definition.create =
        connection
            .Definition(fmt::format("SELECT CONVERT(CONVERT({} USING {}) USING utf8mb4)",
                                    QuoteBytes(definition.create), QuoteName(charset)))
            .at(0);
  }
  return definition;
}

}  // namespace headroom
