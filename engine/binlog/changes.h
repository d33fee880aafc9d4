#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/binlog/archive.h"
#include "engine/sql/catalog/table_filter.h"

namespace headroom::binlog {

// What one transaction did to one table or other object.
struct TableChange {
  Transaction transaction;
  std::string table;              // It is empty if the log does not say.
  std::array<int64_t, 3> rows{};  // It is indexed by Change.
  std::string statement;          // It is such as "DROP TABLE", and holds no value.
  bool is_unsupported = false;    // If so, `statement` says what no restore can pass.
};

struct ChangeQuery {
  const TableFilter& tables;
  std::optional<Instant> since;  // Both are inclusive.
  std::optional<Instant> until;
};

// Calls `take` for each change in the log's order, and `on_gap` before the first one after a gap.
void ListChanges(const Archive& archive, SegmentReader& reader, const ChangeQuery& query,
                 const std::function<void(const TableChange&)>& take,
                 const std::function<void(const std::string& why)>& on_gap);

}  // namespace headroom::binlog
