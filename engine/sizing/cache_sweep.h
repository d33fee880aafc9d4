#pragma once

// MySQL keeps the tables that a session has used open, until later ones push them out of its cache.
// To sweep the cache is to open as many cheap tables as it holds. This code does no I/O.

#include "engine/sizing/table_costs.h"

namespace headroom {

// Decides when the tables that one session has left open cost clearly more than a sweep.
class CacheSweep {
 public:
  // The cache holds that many tables.
  explicit CacheSweep(int64_t entries) : entries_(entries) {}

  int64_t entries() const { return entries_; }
  // Counts a table that the session has opened, and returns whether to sweep now. The shape of a
  // table that is not described yet has no columns. Unswept, the cache would come to cost `full`.
  bool IsDueAfter(const TableShape& shape, Bytes full);

 private:
  int64_t entries_;
  int64_t opened_ = 0;
  Bytes cost_ = 0;
};

}  // namespace headroom
