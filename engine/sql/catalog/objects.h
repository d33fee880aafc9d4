#pragma once

// These types and functions describe what a database holds besides tables.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/enum_names.h"
#include "engine/base/progress.h"
#include "engine/sql/catalog/table_filter.h"
#include "engine/sql/client/connection.h"
#include "engine/sql/syntax/quote.h"

namespace headroom {

// The kinds of object, in the order in which they are created. Tables and their rows come after
// sequences.
enum class ObjectKind { kPolicy, kSequence, kFunction, kProcedure, kView, kTrigger, kEvent };
constexpr auto EnumNames(ObjectKind /*tag*/) {
  return Spellings("placement policy", "sequence", "function", "procedure", "view", "trigger",
                   "event");
}

inline bool IsStoredProgram(ObjectKind kind) {
  using enum ObjectKind;
  return kind == kFunction || kind == kProcedure || kind == kTrigger || kind == kEvent;
}

// Returns whether the kind counts as data. A sequence's position goes with the rows that it
// numbered.
inline bool HoldsData(ObjectKind kind) { return kind == ObjectKind::kSequence; }

struct Object {
  ObjectKind kind = ObjectKind::kView;
  TableName name;     // A placement policy has no database.
  std::string table;  // The table that a trigger is on.

  std::string Quoted() const;
  // Returns the record that a result lacks it.
  Omission Omitted(std::string why) const;
  // Returns a phrase such as "the view shop.totals".
  std::string Display() const;
};

// A table, or any other object.
struct SchemaObject {
  std::optional<ObjectKind> kind;  // It is empty for a table.
  TableName name;
  std::string table;  // The table that a trigger is on.

  static SchemaObject Of(const Object& object) { return {object.kind, object.name, object.table}; }
  Object AsObject() const { return {kind.value_or(ObjectKind::kView), name, table}; }

  // Returns whether it is of a kind that shares its names with tables, as views and sequences do.
  bool IsRelation() const { return !kind || !IsStoredProgram(*kind); }
  std::string_view Noun() const { return kind ? NameOf(*kind) : "table"; }
  std::string Display() const { return kind ? AsObject().Display() : name.Display(); }
  Omission Omitted(std::string why) const {
    return kind ? AsObject().Omitted(std::move(why))
                : Omission{kOmittedTable, Display(), std::move(why)};
  }
};

// The sql_mode of an object whose dump does not give one. It stands for the server's default.
inline constexpr const char* kServersSqlMode = "DEFAULT";

// These are settings of an object that a session cannot simply be given. The first is there only if
// it is not utf8mb4, and the second only if the database has had another since.
inline constexpr const char* kObjectCharset = "character_set_client";
inline constexpr const char* kObjectDatabaseCollation = "collation_database";

// What it takes to create an object again.
struct ObjectDefinition {
  std::string create;  // It is in UTF-8.
  // The session variables that it was made under, where it keeps them.
  std::map<std::string, std::string> settings;
  std::string last_value;   // A sequence has handed out no value after this one.
  bool is_invalid = false;  // The server says that a view names something which is gone.
};

class Dialect;

// Returns the objects that the account can see, with the triggers of each table in the order in
// which they run.
std::vector<Object> ListObjects(Connection& connection, const Dialect& dialect,
                                const std::string& database);
// Returns those of them that are routines, triggers or events.
std::vector<Object> ListStoredPrograms(Connection& connection, const Dialect& dialect,
                                       const std::string& database);

// Returns whether the filter selects the object. Views and sequences go by their own name, triggers
// by their table's, and the rest only with a whole database.
bool IsSelected(const Object& object, const TableFilter& filter);

std::string ReadDatabaseCollation(Connection& connection, const std::string& database);

// Returns the object's definition, or nothing if the account may not read it.
std::optional<ObjectDefinition> ReadDefinition(Connection& connection, const Dialect& dialect,
                                               const Object& object);

}  // namespace headroom
