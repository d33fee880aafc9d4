#pragma once

// These functions estimate the server memory that a table takes apart from its rows, and that
// building its indexes takes. They do no I/O. docs/reference/sizing.md gives the measurements
// behind the constants.

#include <cstdint>
#include <span>

#include "engine/base/units.h"

namespace headroom {

// The parts of a definition that take memory while the table is open.
struct TableShape {
  int32_t columns = 0;
  int32_t index_parts = 0;  // The number of columns in all its indexes.
  int32_t partitions = 0;
  int32_t record_bytes = 0;      // The most that a row's strings take, without large values.
  int32_t member_bytes = 0;      // The text of its ENUMs and SETs.
  int32_t expression_bytes = 0;  // The text of its CHECKs and generated columns.
  int32_t trigger_bytes = 0;
  bool hides_triggers = false;  // Whether the account cannot see its triggers.
  int32_t fulltext_indexes = 0;
  Bytes added_bytes = 0;  // The size of the rows that the job adds.

  // Returns the most text that the job adds to its FULLTEXT indexes together.
  Bytes FulltextBytes() const { return fulltext_indexes * added_bytes; }

  bool operator==(const TableShape&) const = default;
};

// The limits of a server's caches of tables. The defaults are MySQL's.
struct TableCaches {
  // Returns how many of a job's tables are sure to stay open. Other tables may have half a cache.
  int64_t Share() const { return first_session / 2; }

  int64_t definitions = 4000;
  int64_t first_session = 250;  // The tables that stay open after one session has used them.
  int64_t per_session = 250;    // The open tables that each further session can add.
  bool shared = false;          // Whether a session can use a table that another has opened.
  Bytes fulltext_per_table = 8'000'000;
  Bytes fulltext_total = 640'000'000;
};

// The memory that a job's tables add to those caches. It is not freed when a statement ends.
struct TableLoad {
  Bytes once = 0;         // The cost for any number of sessions. It includes the first session's.
  Bytes per_session = 0;  // The cost for each further session that opens them.
  Bytes all_open = 0;     // The cost while one statement has every table open.

  bool operator==(const TableLoad&) const = default;
};

// DefinitionCost() returns what the sessions share of an open table, and HandleCost() what each has
// of its own.
Bytes DefinitionCost(const TableShape& shape);
Bytes HandleCost(const TableShape& shape);
inline Bytes OpenCost(const TableShape& shape) { return DefinitionCost(shape) + HandleCost(shape); }

// Returns what tables of these shapes add to the caches. Where the server's memory is not
// `measured`, a table that may hide a trigger is charged for one that reads all its columns.
TableLoad LoadOf(std::span<const TableShape> shapes, const TableCaches& caches, bool measured);

// Returns the load of that many `tables`, if each that a session opens costs `surcharge` more.
TableLoad WithSurcharge(TableLoad load, Bytes surcharge, int64_t tables, const TableCaches& caches);

// Returns what a transaction of that many bytes takes while FULLTEXT indexes split them into words.
Bytes FulltextCost(Bytes text_bytes);

// Returns what a table's words may take while they come faster than the server stores them.
Bytes FulltextBacklog(const TableShape& shape, const TableCaches& caches);

// How a server sorts the entries of a new index.
struct IndexSorting {
  Bytes buffer = 0;
  bool buffer_per_index = false;
  bool files_in_memory = false;  // Its temporary folder is known to be there. Any other may be.
};

// One index that is to be built.
struct IndexSize {
  int fields = 0;         // The number of fields, including those of the row's key.
  Bytes entry_bytes = 0;  // The largest size of an entry.
  Bytes key_bytes = 0;    // The part of `entry_bytes` that is the row's key.
  bool fulltext = false;
};

// Returns the cost of one statement that builds all the indexes. The temporary folder may be in
// memory, so its files count.
Bytes IndexBuildCost(std::span<const IndexSize> indexes, int64_t rows, Bytes table_bytes,
                     const IndexSorting& sorting);

inline constexpr Bytes kLargeSortBuffer = 4 * kMiB;
// Returns what kLargeSortBuffer adds to that cost, or 0 if the statement would gain little by it.
Bytes LargeSortBufferCost(std::span<const IndexSize> indexes, int64_t rows, Bytes table_bytes,
                          const IndexSorting& sorting);

}  // namespace headroom
