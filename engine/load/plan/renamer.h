#pragma once

#include <map>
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

  // Returns the object under its new name. A trigger goes where its table goes.
  Object Destination(const Object& source) const;

  // Throws kInvalidSpec for a rule that names nothing in the dump: with a misspelt rule, the import
  // would go into the very database that it was meant to spare.
  void RequireAllUsed(const std::vector<std::string>& databases,
                      const std::vector<TableName>& tables) const;

  // Returns the CREATE TABLE of `source` as that of `name`, with the tables of its foreign keys and
  // its sequences renamed.
  std::string RewriteCreateTable(std::string_view create, const TableName& source,
                                 const TableName& name) const;
  // Does the same for any statement whose table is named at that place.
  void RewriteTable(Tokens& tokens, size_t name_at, const TableName& source,
                    const TableName& name) const;

  // Does the same for any other object, and for the names in its body. Names inside strings stay.
  void RewriteObject(Tokens& create, const Object& source) const;

  // Renames the database, table or routine that a GRANT or a REVOKE is on.
  void RewriteGrant(Tokens& grant) const;

 private:
  class BodyRewriter;

  std::map<std::string, std::string> databases_;
  std::map<TableName, TableName> tables_;
};

// Returns a CREATE DATABASE from SHOW CREATE DATABASE, under another name and with IF NOT EXISTS.
std::string RewriteCreateDatabase(std::string_view create, const std::string& name);

// Splits "OLD=NEW" at the first = outside backticks. Throws kInvalidSpec.
RenameRule ParseRenameFlag(std::string_view text);

}  // namespace headroom
