#pragma once

// These functions turn a dumped object's CREATE into the statements that an import runs. They do no
// I/O.

#include <set>
#include <string>
#include <string_view>

#include "engine/load/plan/definitions/renamer.h"

namespace headroom {

struct ObjectStatement {
  Object object;  // It is the destination.
  Tokens tokens;
  // What a trigger, a routine or an event of a renamed copy may name outside it, as
  // Renamer::RewriteObject() returns it.
  std::set<TableName> outside;
  std::string charset;        // If it is set, the statement is to be sent in it, and not in UTF-8.
  bool is_held_back = false;  // It is an event that was enabled, and is not here.

  // Renames it, and gives it its definer, its collations and an event's state as the options say.
  static ObjectStatement For(Tokens create, const Object& source, Object destination,
                             const Renamer& renamer, const ImportOptions& options);

  std::string Sql() const { return Join(tokens); }
  // Returns it for a session that uses its database. MariaDB keeps a trigger's names as they are
  // written, and a later dump by another tool would then be tied to that database.
  std::string SqlInDatabase() const;
  std::string OrReplace() const;
  // Returns the definer as "user@host", or "" if the statement names none.
  std::string Definer() const;
  // Returns whether `other` differs only in spacing and in how it spells its name and its definer.
  bool HasBodyOf(const Tokens& other) const;
  // Returns whether a function says that it is deterministic or changes no data.
  bool IsSafeToLog() const;

  // Returns a view's statement with its invoker's rights in place of its definer's.
  ObjectStatement AsInvoker() const;

  void SetEventState(bool enabled);

  // Returns a trigger's stand-in, which is on the shadow of its table. It does what the trigger
  // does until the table has both, so that no write runs both or neither.
  std::string StandIn(const std::vector<std::string>& live_triggers) const;
};

}  // namespace headroom
