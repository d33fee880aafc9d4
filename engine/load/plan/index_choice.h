#pragma once

// Decides which of a table's indexes are better built after its rows. This code does no I/O.

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/dialect/dialect.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// An index on columns, with no expression. A plain one is neither unique nor FULLTEXT.
struct Index {
  std::string name;
  std::vector<std::string> columns;
  std::string definition;  // The text as it stands in CREATE TABLE.
  bool unique = false;
  bool fulltext = false;

  // Returns whether all its columns are the table's. Generated columns do not count.
  bool IsOnColumnsOf(const Table& table) const;
};

// Below this, two more statements of DDL take longer than sorting saves.
inline constexpr int64_t kLeastRowsToDefer = 50'000;

// Secondary indexes, and foreign keys in the same form.
struct SecondaryKeys {
  std::vector<Index> indexes;
  std::vector<Index> foreign_keys;
};

// Returns the plain and unique indexes and the foreign keys among the items of a CREATE TABLE, as a
// server prints it.
SecondaryKeys KeysIn(std::string_view create);

struct DeferralRules {
  bool takes_unique = false;
  // Foreign keys refer to the table by keys that start with these columns, in lower case.
  std::set<std::string> referenced;
};

// Returns what can be dropped and added again, and leave the same definition: the last few indexes
// of an InnoDB table, as far back as the rules allow and none is on a generated column, and the
// table's own foreign keys that those may serve.
SecondaryKeys DeferrableKeys(std::string_view create, const Table& table,
                             const DeferralRules& rules);

// Cuts the indexes into as few runs as `fits` allows. One that does not fit alone is its own run.
std::vector<std::vector<Index>> GroupToFit(
    const std::vector<Index>& indexes, const std::function<bool(const std::vector<Index>&)>& fits);

struct AddedIndexes {
  std::vector<Index> indexes;
  bool is_all = true;  // The statement does nothing else.
};

// Returns the indexes that are added by an ALTER TABLE or a CREATE INDEX whose table's name starts
// at the token `name_at`.
AddedIndexes IndexesAddedBy(const Tokens& statement, size_t name_at);

// Returns the size of each index. A primary key rebuilds the table, so its entries are whole rows.
std::vector<IndexSize> SizesOf(const std::vector<Index>& indexes, const Table& table);

}  // namespace headroom
