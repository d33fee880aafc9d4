#pragma once

#include <string>

#include "engine/sql/dialect/dialect.h"

namespace headroom {

// Makes a database the session's default while it lives, on a server with a binary log. A replica's
// filters judge a logged statement by that, and not by the names in it. Afterwards the default is
// one that no filter selects.
class InDatabase {
 public:
  InDatabase(Connection& connection, const Dialect& dialect, const std::string& database)
      : connection_(connection), uses_(dialect.traits().topology.logs && !database.empty()) {
    if (uses_) connection_.Execute("USE " + QuoteName(database));
  }
  InDatabase(const InDatabase&) = delete;
  InDatabase& operator=(const InDatabase&) = delete;

  ~InDatabase() {
    try {
      if (uses_) connection_.Execute("USE information_schema");
    } catch (const std::exception&) {
      // The session is lost, which its next statement finds.
    }
  }

 private:
  Connection& connection_;
  bool uses_;
};

// Runs a statement that changes something of that database's.
inline void ExecuteIn(Connection& connection, const Dialect& dialect, const std::string& database,
                      std::string_view statement) {
  const InDatabase in_database(connection, dialect, database);
  connection.Execute(statement);
}

}  // namespace headroom
