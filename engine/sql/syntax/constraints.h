#pragma once

// These functions find the foreign keys and CHECKs of a CREATE TABLE or an ALTER TABLE.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/sql/syntax/quote.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

struct ForeignKey {
  std::string name;  // It is empty if the server is to choose one.
  std::vector<std::string> columns;
  TableName parent;
  std::vector<std::string> parent_columns;
  std::string actions;  // The text after the parent's columns, such as " ON DELETE CASCADE".

  // Returns what ALTER TABLE takes to add it.
  std::string AddClause() const;
};

struct CheckConstraint {
  std::string name;
  std::string definition;  // The text from CHECK on.
};

// What a foreign key's two ends must agree in.
struct KeyColumn {
  std::string type;       // It has no length where lengths may differ.
  std::string collation;  // It is empty if the definition does not say.

  bool Fits(const KeyColumn& other) const {
    return type == other.type &&
           (collation == other.collation || collation.empty() || other.collation.empty());
  }
};
using KeyColumns = std::map<std::string, KeyColumn>;

// Returns the columns of a CREATE TABLE that a key has, by their names in lower case. With `all`,
// it returns every column.
KeyColumns KeyColumnsOf(const Tokens& create, bool all = false);

// Returns the foreign keys, and removes from the statement those for which `removes` is true. A
// parent without a database is in `database`.
std::vector<ForeignKey> FindForeignKeys(Tokens& statement, const std::string& database,
                                        const std::function<bool(const ForeignKey&)>& removes = {});

// Returns the CHECKs that have names.
std::vector<CheckConstraint> FindChecks(const Tokens& statement);

// Passes the name of each foreign key and CHECK through `rename`.
void RenameConstraints(Tokens& statement,
                       const std::function<std::string(const std::string&)>& rename);

}  // namespace headroom
