#pragma once

// These functions help to put one object on a server, which may be of another kind than its source.

#include <string>
#include <string_view>

#include "engine/load/plan/definitions/object_statement.h"
#include "engine/runtime/tracker.h"
#include "engine/sql/catalog/objects.h"
#include "engine/sql/dialect/dialect.h"

namespace headroom {

inline constexpr unsigned kSqlNoSuchDefiner = 1449;

bool Holds(const Traits& traits, ObjectKind kind);

// Sets a session variable. Returns false if the server does not know the value.
bool TryValue(Connection& connection, std::string_view name, std::string_view value);
// Sets the session's sql_mode, without the modes that the server lacks.
void SetKnownModes(Connection& connection, const std::string& sql_mode);

// Gives the session the settings that an object was made under, and its database.
void PrepareFor(Connection& connection, const Object& object,
                const std::map<std::string, std::string>& settings, const ImportOptions& options);

// Runs `sql`, which is the statement's or made from it, in the statement's character set if that
// can hold it. It notes a definer that has no account. Returns false for an event whose time has
// passed, which the server does not keep.
bool ExecuteObject(Tracker& tracker, Connection& connection, const ObjectStatement& statement,
                   const std::string& sql);

void DropObject(Connection& connection, const Dialect& dialect, const Object& object);

// Returns what a renamed copy's object names outside the copy, if the server has that.
std::optional<Omission> FindOutside(Connection& connection, const ObjectStatement& statement);

// Says which objects the server lets this account create.
class ObjectRules {
 public:
  ObjectRules(Connection& connection, const Traits& traits);

  // Throws kAccessDenied unless the account may name the statement's definer.
  void RequireDefiner(const ObjectStatement& statement) const;
  // Returns why the server would refuse the statement, as far as that can be told without running
  // it, or "".
  std::string WhyRefused(const ObjectStatement& statement) const;

 private:
  Connection& connection_;
  bool distrusts_programs_;
  std::string account_;
  bool sets_any_definer_ = false;
  bool is_trusted_ = false;
};

}  // namespace headroom
