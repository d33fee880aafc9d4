#pragma once

// These say what a statement of an SQL file does, and to which object. They do no I/O.

#include <optional>
#include <string>
#include <vector>

#include "engine/sql/catalog/objects.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// Returns whether a DROP of `named` removes what `made` has made under that name.
inline bool Drops(const SchemaObject& named, const SchemaObject& made) {
  return named.kind == made.kind || (!named.kind && made.kind == ObjectKind::kSequence);
}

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

inline bool IsAboutDatabase(Verb verb) {
  return verb == Verb::kCreateDatabase || verb == Verb::kAlterDatabase ||
         verb == Verb::kDropDatabase;
}
inline bool IsAboutData(Verb verb) {
  return verb == Verb::kEmpty || verb == Verb::kInsert || verb == Verb::kSetSequence;
}
// Returns whether the statement leaves every database and table as it is.
inline bool IsInert(Verb verb) {
  return verb == Verb::kPass || verb == Verb::kLeaveOut || verb == Verb::kSet || verb == Verb::kUse;
}

inline constexpr std::string_view kAccountStatements = "accounts and grants";

struct Statement {
  Verb verb = Verb::kPass;
  Tokens tokens;
  std::vector<SchemaObject> objects;  // Only DROP has more than one.
  std::string database;               // The database of a USE, or of a statement about a database.
  // The index of the token that names the first object. For a database, it is the token after the
  // name.
  size_t name_at = 0;
  std::vector<std::string> left_out;  // What is left out, as phrases such as "accounts and grants".

  bool destroys = false;  // Whether it is an ALTER that may drop or change data.
  // Whether it is a CREATE OR REPLACE of a database or a table. Its tokens lack those words.
  bool or_replace = false;

  std::string insert;  // It is "INSERT", "INSERT IGNORE" or "REPLACE".
  std::optional<std::vector<std::string>> columns;

  // Returns whether it does without the first object that it names.
  bool SaysIfExists() const { return tokens[name_at - 1].Is("EXISTS"); }
  // Returns the tokens from index `at` on, as text.
  std::string TextFrom(size_t at) const;
};

// Throws kUnsupportedDump, with advice on what else the file may be, unless a statement can begin
// so.
void RequireSql(const Token& first);

// Works out what a statement does. `database` is the one in use, if any. For an INSERT, `tokens`
// end with VALUES. Throws kUnsupportedDump for what no dump holds, kDumpDamaged, or kInvalidSpec
// where a database is needed. No message repeats more than a statement's first words, since the
// rest may hold a password.
Statement Classify(Tokens tokens, const std::string& database);

}  // namespace headroom
