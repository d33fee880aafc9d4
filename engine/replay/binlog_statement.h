#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/replay/restored_schema.h"

namespace headroom {

// Returns the BINLOG statement that has a server apply those events.
std::string BinlogSql(std::string_view events);

// Collects row events of any number of transactions into one BINLOG statement, under the target's
// names. A server opens the tables once for a run of events, so these are made as long as they can
// be.
class BinlogStatement {
 public:
  // Says whether events have checksums, as the format description that the server was given does.
  void SetChecksummed(bool checksummed) { checksummed_ = checksummed; }

  bool empty() const { return size() == 0; }
  Bytes size() const { return std::ssize(closed_) + std::ssize(maps_) + std::ssize(rows_); }

  void Add(const binlog::TableMap& table, const RowTarget& target, const binlog::Event& event);

  // Returns the statement, and starts the next.
  std::string Take();

 private:
  void CloseRun();

  bool checksummed_ = false;
  std::string closed_;
  // The open run has its table maps first. The server takes the flags of its first event for all.
  std::map<TableName, binlog::TableMap> tables_;
  std::string maps_;
  std::string rows_;
  size_t last_rows_ = 0;
  uint16_t flags_ = 0;
};

}  // namespace headroom
