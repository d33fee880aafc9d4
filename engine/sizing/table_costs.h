#pragma once

// What a table costs a server apart from its rows, and what building its indexes does. Pure.
// docs/sizing.md gives the measurements behind the constants.

#include <cstdint>
#include <span>

#include "engine/base/units.h"

namespace headroom {

// The parts of a definition that take memory while the table is open.
struct TableShape {
  int32_t columns = 0;
  int32_t index_parts = 0;  // The columns of all its indexes.
  int32_t partitions = 0;
  int32_t record_bytes = 0;      // The most that a row's strings take, without large values.
  int32_t member_bytes = 0;      // The text of its ENUMs and SETs.
  int32_t expression_bytes = 0;  // The text of its CHECKs and generated columns.
  int32_t trigger_bytes = 0;
  bool hides_triggers = false;  // The account would not see any.
  Bytes fulltext_bytes = 0;     // The text that the job adds to FULLTEXT indexes.

  bool operator==(const TableShape&) const = default;
};

// The limits of a server's caches of tables. The defaults are MySQL's.
struct TableCaches {
  int64_t definitions = 4000;
  int64_t first_session = 250;  // The tables that stay open after one session has used them.
  int64_t per_session = 250;    // Those that each further session can add.
  Bytes fulltext_per_table = 8'000'000;
  Bytes fulltext_total = 640'000'000;
};

// What a job's tables add to those caches. No statement's end gives it back.
struct TableLoad {
  Bytes once = 0;         // For any number of sessions. It includes the first session's.
  Bytes per_session = 0;  // For each further session that opens them.
  Bytes all_open = 0;     // While one statement has every table open.

  bool operator==(const TableLoad&) const = default;
};

// What the sessions share of an open table, and what each has of its own.
Bytes DefinitionCost(const TableShape& shape);
Bytes HandleCost(const TableShape& shape);
inline Bytes OpenCost(const TableShape& shape) { return DefinitionCost(shape) + HandleCost(shape); }

// Where the server's memory is not `measured`, a table that may hide a trigger is charged for one
// that reads all its columns.
TableLoad LoadOf(std::span<const TableShape> shapes, const TableCaches& caches, bool measured);

// The load of that many `tables`, if each that a session opens costs `surcharge` more.
TableLoad WithSurcharge(TableLoad load, Bytes surcharge, int64_t tables, const TableCaches& caches);

// What a transaction of that many bytes takes while FULLTEXT indexes split them into words.
Bytes FulltextCost(Bytes text_bytes);

// How a server sorts the entries of a new index.
struct IndexSorting {
  Bytes buffer = 0;
  bool buffer_per_index = false;
};

// One index that is to be built.
struct IndexSize {
  int fields = 0;         // With those of the row's key.
  Bytes entry_bytes = 0;  // At most.
  Bytes key_bytes = 0;    // The part of that which is the row's key.
  bool fulltext = false;
};

// Of one statement that builds them all. The temporary folder may be in memory, so its files count.
Bytes IndexBuildCost(std::span<const IndexSize> indexes, int64_t rows, Bytes table_bytes,
                     const IndexSorting& sorting);

}  // namespace headroom
