#pragma once

// Which of a table's indexes are better built after its rows. Pure.

#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/dialect.h"

namespace headroom {

// An index that only speeds up reads: it is not unique, and has no expression.
struct PlainIndex {
  std::string name;
  std::vector<std::string> columns;
  std::string definition;  // As in CREATE TABLE.

  // Generated ones do not count.
  bool IsOnColumnsOf(const Table& table) const;
};

// Below this, two more statements of DDL take longer than sorting saves.
inline constexpr int64_t kLeastRowsToDefer = 50'000;

// Those among the items of a CREATE TABLE.
std::vector<PlainIndex> PlainIndexesIn(std::string_view create);

// The ones that can be dropped and added again, and leave the same definition: the last few of an
// InnoDB table, as far back as none serves a foreign key or is on a generated column.
std::vector<PlainIndex> DeferrableIndexes(std::string_view create, const Table& table);

// The size of the temporary files in which a server sorts their entries.
Bytes SortBytes(const std::vector<PlainIndex>& indexes, const Table& table, TableSize size);

}  // namespace headroom
