#pragma once

// Sessions share a snapshot only if nothing commits while they start it.

#include <optional>
#include <vector>

#include "engine/extract/locks/block_watch.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Blocks writes on `connection`, from a Raise() that succeeds until Lower(). After an error, the
// connection must end.
class WriteBarrier {
 public:
  enum class Refusal { kBusy, kNoPrivilege };

  // `tables` are sorted.
  WriteBarrier(Attempt& attempt, ServerLink& link, BlockWatch& watch, Connection& connection,
               std::vector<TableName> tables)
      : attempt_(attempt),
        link_(link),
        watch_(watch),
        connection_(connection),
        tables_(std::move(tables)) {}

  // Returns the method that holds. A method that the user has named waits ten seconds, and then
  // throws. With kAuto no writer waits much over a second, and none is rolled back; it is empty if
  // no lock is to be had on those terms.
  std::optional<Consistency> Raise(Consistency wanted);
  // Blocks only the writes to the tables, on the terms of kAuto. Returns whether it does.
  bool TryLockTables();
  // Does the same while another barrier is up, and so hardly waits.
  bool TryLockBehindAnother();
  void Lower();

  // Returns why Raise() came back empty.
  Refusal refusal() const { return refusal_; }

 private:
  enum class Result { kLocked, kTimedOut, kRefused };

  bool TryFlush();
  void AddAncestors();
  bool HasLongStatement();
  bool IsQuiet();
  std::string LockStatement() const;
  // It gives up after `patience`, or if one table keeps it waiting for `seconds_per_table`.
  Result Lock(const std::string& statement, int seconds_per_table,
              std::chrono::milliseconds patience);

  Attempt& attempt_;
  ServerLink& link_;
  BlockWatch& watch_;
  Connection& connection_;
  std::vector<TableName> tables_;
  Refusal refusal_ = Refusal::kNoPrivilege;
};

}  // namespace headroom
