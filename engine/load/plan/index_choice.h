#pragma once

// Decides which of a table's indexes are better built after its rows. This code does no I/O.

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

// Returns the plain indexes among the items of a CREATE TABLE.
std::vector<Index> PlainIndexesIn(std::string_view create);

// Returns the indexes that can be dropped and added again, and leave the same definition: the last
// few of an InnoDB table, as far back as none serves a foreign key or is on a generated column.
std::vector<Index> DeferrableIndexes(std::string_view create, const Table& table);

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
