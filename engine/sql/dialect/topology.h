#pragma once

#include <string>

#include "engine/sql/client/connection.h"

namespace headroom {

// How a MySQL or MariaDB server takes part in replication, and what it demands for that.
struct Topology {
  bool logs = false;             // It has a binary log.
  bool logs_replicated = false;  // That log also gets what the server replicates.
  bool has_source = false;       // It is false too if the account may not see that.
  bool read_only = false;
  // Its storage is another server's, as with an Aurora reader, so no lock here holds up a write.
  bool shares_storage = false;
  bool galera = false;
  bool group_replication = false;
  bool distrusts_programs = false;  // Triggers and functions must be safe for the binary log.
  // These name what refuses a table without a primary key, and one that is not InnoDB. Each is
  // empty if nothing does.
  std::string needs_primary_key;
  std::string needs_innodb;
  bool unique_key_suffices = false;    // One on NOT NULL columns does for a primary key.
  bool generates_needed_keys = false;  // It demands primary keys, and adds them by itself.

  // On a replica a logged ANALYZE is an errant transaction, and on Galera it stops every node.
  std::string AnalyzeStatement() const {
    return has_source || read_only || galera ? "ANALYZE LOCAL TABLE " : "ANALYZE TABLE ";
  }
};

// Reads what the server's variables tell.
Topology ReadTopology(Connection& connection);

}  // namespace headroom
