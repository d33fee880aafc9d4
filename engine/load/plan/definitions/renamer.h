#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/options.h"
#include "engine/sql/catalog/objects.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// Maps a dump's names to the target's. A table's rule comes before its database's.
class Renamer {
 public:
  // Throws kInvalidSpec.
  explicit Renamer(const std::vector<RenameRule>& rules);

  std::string Database(const std::string& source) const;
  TableName Table(const TableName& source) const;

  // Returns whether the name stays outside every renamed copy.
  bool LeavesOutside(const TableName& source) const;

  // Returns the object under its new name. A trigger goes where its table goes.
  Object Destination(const Object& source) const;

  // Throws kInvalidSpec for a rule that names nothing in the dump: with a misspelt rule, the import
  // would go into the very database that it was meant to spare.
  void RequireAllUsed(const std::vector<std::string>& databases,
                      const std::vector<TableName>& tables) const;

  // Makes a statement about the table `source`, which it names at that place, one about `name`. It
  // renames the tables of its foreign keys and its sequences.
  void RewriteTable(Tokens& tokens, size_t name_at, const TableName& source,
                    const TableName& name) const;

  // Does the same for any other object, and for the names in its body. Names inside strings stay.
  // Returns what the body may name outside every renamed copy. A routine has only its database.
  std::set<TableName> RewriteObject(Tokens& create, const Object& source,
                                    const Object& destination) const;

  // Renames the database, table or routine that a GRANT or a REVOKE is on.
  void RewriteGrant(Tokens& grant) const;

 private:
  class BodyRewriter;

  std::map<std::string, std::string> databases_;
  std::map<TableName, TableName> tables_;
};

// Returns the place of the name in a CREATE of that kind. Throws kDumpDamaged.
size_t FindCreatedName(const Tokens& create, std::string_view kind);

// Returns a CREATE DATABASE from SHOW CREATE DATABASE, under another name and with IF NOT EXISTS.
std::string RewriteCreateDatabase(std::string_view create, const std::string& name);

// Splits "OLD=NEW" at the first = outside backticks. Throws kInvalidSpec.
RenameRule ParseRenameFlag(std::string_view text, std::string_view flag = "--rename");

}  // namespace headroom
