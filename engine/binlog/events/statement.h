#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/catalog/objects.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom::binlog {

// Says what a statement in the log does, as far as its first words and its names tell.
struct Statement {
  enum class Verb {
    kBegin,
    kCommit,
    kNothing,  // It changes no row and no definition, as GRANT or ANALYZE.
    kCreate,
    kAlter,  // CREATE INDEX and DROP INDEX are of this kind too.
    kTruncate,
    kRename,
    kDrop,
    kUnsupported,
  };

  // A name, and the place of its first token.
  struct Named {
    TableName name;
    size_t at = 0;
  };

  Verb verb = Verb::kUnsupported;
  // It is such as "ALTER TABLE", or says what is unsupported. It holds no value.
  std::string what;
  bool is_database = false;        // If so, its one name has no table.
  std::optional<ObjectKind> kind;  // It is empty for a table or a database.
  // What it changes. A RENAME has each old name and then the new one.
  std::vector<Named> names;
  std::optional<Named> new_name;  // An ALTER may rename its table.
  // The other table of a LIKE or of an EXCHANGE PARTITION, or the table of a trigger.
  std::optional<Named> other;
  bool opens_transaction = false;  // Rows follow it, up to a commit.
  bool closes_transaction = false;
};

// `database` is the session's default.
Statement Understand(const Tokens& tokens, std::string_view database);

}  // namespace headroom::binlog
