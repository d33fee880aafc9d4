#pragma once

#include <atomic>

#include "engine/sql/dialect/dialect.h"

namespace headroom::tidb {

// A timestamp is a TSO: Unix milliseconds, and then a counter of 18 bits.
class Timestamps final : public History {
 public:
  std::string Resolve(Connection& connection, const std::string& wanted) const override;
  void Enter(Connection& connection, const std::string& timestamp) const override;
  bool IsAt(Connection& connection, const std::string& timestamp) const override;
  bool IsFragile() const override { return reads_stale_; }
  bool HadDdlSince(Connection& connection, const std::string& timestamp,
                   const TableFilter& filter) const override;
  std::optional<SnapshotLife> LifeOf(Connection& connection,
                                     const std::string& timestamp) const override;

 private:
  mutable std::atomic<bool> reads_stale_ = false;
};

}  // namespace headroom::tidb
