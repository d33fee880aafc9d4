#pragma once

#include <optional>

#include "engine/runtime/server_link.h"
#include "engine/sizing/cache_sweep.h"
#include "engine/sql/catalog/table.h"

namespace headroom {

// Keeps the tables that a session has opened from piling up in a server that has no room. Opening
// one again takes time, so a server with room keeps them. A table's lock outlasts a sweep.
class CacheSweeper {
 public:
  explicit CacheSweeper(const ServerLink& link) : link_(link) {}

  // Several calls in a row for one table count as one.
  void AfterOpening(Connection& connection, const Table& table);

 private:
  const ServerLink& link_;
  std::optional<CacheSweep> sweep_;
  const Table* last_opened_ = nullptr;
};

}  // namespace headroom
