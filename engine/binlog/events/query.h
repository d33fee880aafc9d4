#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/binlog/events/event.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom::binlog {

// A statement in the log, with the session that ran it. It points into its event.
struct Query {
  std::string_view sql;
  std::string_view database;
  bool failed = false;  // It was logged though it ended in an error, having done some of its work.
  // MariaDB may log an ALTER when it starts and again when it ends, and only a commit counts.
  bool is_void = false;
  uint64_t sql_mode = 0;
  uint64_t client_collation = 0;  // It is an ID, or 0 if the event does not say.
  uint64_t connection_collation = 0;
  uint64_t server_collation = 0;
  // The other variables that it ran under, each as `name = value`. A server may lack some.
  std::vector<std::string> settings;

  // Returns at most `most` of its tokens, as its sql_mode has them.
  Tokens Tokenized(size_t most = SIZE_MAX) const;
};

Query ParseQuery(const Event& event);

}  // namespace headroom::binlog
