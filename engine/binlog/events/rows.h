#pragma once

// Table maps and row events. Values are measured and never decoded, since a server applies them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/binlog/events/event.h"
#include "engine/sql/syntax/quote.h"

namespace headroom::binlog {

inline constexpr size_t kTableIdBytes = 6;

// The flags of a row event.
inline constexpr uint16_t kEndsStatement = 1;
inline constexpr uint16_t kNoForeignKeyChecks = 2;
inline constexpr uint16_t kNoUniqueChecks = 4;

struct TableMap {
  uint64_t id = 0;
  uint16_t flags = 0;
  TableName name;
  std::string columns;  // All that follows the names: the types, and what they need.

  // Returns its event's body.
  std::string Body() const;
};

TableMap ParseTableMap(const Event& event);

enum class Change { kInsert, kUpdate, kDelete };

// Returns nothing for an event that holds no rows.
std::optional<Change> ChangeOf(Type type);

struct Rows {
  uint64_t table_id = 0;
  uint16_t flags = 0;
  uint64_t columns = 0;
  std::string_view first_columns;   // A bitmap of the columns in each row's first image.
  std::string_view second_columns;  // Only an update has a second.
  std::string_view images;
};

Rows ParseRows(const Event& event);

// Returns how many rows the event changes.
int64_t CountRows(const Event& event, const TableMap& table);

}  // namespace headroom::binlog
