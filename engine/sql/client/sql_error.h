#pragma once

#include <string_view>

#include "engine/base/error.h"

namespace headroom {

// The codes that callers act on. The servers agree on all of them.
enum SqlCode : unsigned {
  kSqlUnknownDatabase = 1049,
  kSqlTableExists = 1050,
  kSqlUnknownColumn = 1054,
  kSqlDuplicateKey = 1062,
  kSqlNoSuchTable = 1146,
  kSqlUnknownIndex = 1176,
  kSqlUnknownVariable = 1193,
  kSqlLockWaitTimeout = 1205,
  kSqlDeadlock = 1213,
  kSqlOutOfRange = 1690,
  kSqlNotOnTemporaryTables = 8006,
};

// An error from the server or the client library, sorted into a Reason.
class SqlError : public Error {
 public:
  SqlError(unsigned code, std::string_view text, std::string_view sql_state = "");

  unsigned code() const { return code_; }
  // Returns whether the connection is gone, and its transaction and locks with it.
  bool ended_connection() const;
  // Returns whether the same work may pass a moment later.
  bool is_transient() const { return reason() == Reason::kTransientError || code_ == kSqlDeadlock; }
  // Returns whether the server or a trigger refused a value or a duplicate key.
  bool is_about_values() const { return is_about_values_; }
  // Returns whether a table without transactions was left damaged by a crash.
  bool is_about_crashed_table() const;
  // Returns whether the server will never take the definition that a CREATE gave it.
  bool is_about_definition() const;

  // Returns the same error for a statement whose rows a trigger could have put into the text.
  SqlError WithTextAsRowValue() const;

 private:
  unsigned code_;
  bool is_about_values_;
};

}  // namespace headroom
