#pragma once

// What a statement of an SQL file does, and to what. Pure.

#include <optional>
#include <string>
#include <vector>

#include "engine/sql/objects.h"
#include "engine/sql/tokens.h"

namespace headroom {

// A table, or any other object.
struct Thing {
  std::optional<ObjectKind> kind;  // Empty for a table.
  TableName name;
  std::string table;  // Of a trigger.

  static Thing Of(const Object& object) { return {object.kind, object.name, object.table}; }
  Object AsObject() const { return {kind.value_or(ObjectKind::kView), name, table}; }

  // Tables, views and sequences cannot share a name.
  bool IsRelation() const { return !kind || !IsStoredProgram(*kind); }
  std::string_view Noun() const { return kind ? NameOf(*kind) : "table"; }
  std::string Display() const { return kind ? AsObject().Display() : name.Display(); }
};

// Whether a DROP of `named` removes what `made` has made under that name.
inline bool Drops(const Thing& named, const Thing& made) {
  return named.kind == made.kind || (!named.kind && made.kind == ObjectKind::kSequence);
}

// Those from kEmpty on are about data.
enum class Verb {
  kPass,      // It has no bearing on the result, as LOCK TABLES has none.
  kLeaveOut,  // It is about the server, as CHANGE MASTER is.
  kSet,
  kUse,
  kCreateDatabase,
  kAlterDatabase,
  kDropDatabase,
  kCreate,
  kAlter,
  kDrop,
  kEmpty,
  kInsert,
  kSetSequence,
};

inline constexpr std::string_view kAccountStatements = "accounts and grants";

struct Statement {
  Verb verb = Verb::kPass;
  Tokens tokens;
  std::vector<Thing> things;  // Only DROP has more than one.
  std::string database;       // Of USE, and of a statement about a database.
  size_t name_at = 0;         // The token of the first thing's name; of a database, the one after.
  std::vector<std::string> left_out;  // Phrases, such as "accounts and grants".

  bool destroys = false;  // An ALTER that may drop or change data.

  std::string insert;  // "INSERT", "INSERT IGNORE" or "REPLACE".
  std::optional<std::vector<std::string>> columns;

  // The tokens from that one on, as text.
  std::string TextFrom(size_t at) const;
};

// `database` is the one in use, if any. Of an INSERT, `tokens` end with VALUES. Throws
// kUnsupportedDump for what no dump holds, kDumpDamaged, or kInvalidSpec where a database is
// needed. No message repeats more than a statement's first words, since the rest may hold a
// password.
Statement Classify(Tokens tokens, const std::string& database);

}  // namespace headroom
