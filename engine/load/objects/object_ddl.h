#pragma once

// These functions help to put one object on a server, which may be of another kind than its source.

#include <string>
#include <string_view>

#include "engine/runtime/tracker.h"
#include "engine/sql/catalog/objects.h"
#include "engine/sql/dialect/dialect.h"

namespace headroom {

bool Holds(const Traits& traits, ObjectKind kind);

// Sets a session variable. Returns false if the server does not know the value.
bool TryValue(Connection& connection, std::string_view name, std::string_view value);
// Sets the session's sql_mode, without the modes that the server lacks.
void SetKnownModes(Connection& connection, const std::string& sql_mode);

// Describes the grants on a routine, which the server revokes when it is dropped. Returns "" if
// there are none.
std::string DescribeGrantsOn(Connection& connection, const Object& object);
// Drops the object, and notes the grants that go with it.
void DropObject(Tracker& tracker, Connection& connection, const Object& object);

class DefinerRights {
 public:
  explicit DefinerRights(Connection& connection);

  // Throws kAccessDenied unless the account may name that definer, which may be empty.
  void Require(const std::string& definer, const Object& object) const;

 private:
  std::string account_;
  bool sets_any_ = false;
};

}  // namespace headroom
