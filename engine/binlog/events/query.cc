#include "engine/binlog/events/query.h"

#include "engine/binlog/events/bytes.h"
#include "engine/sql/syntax/quote.h"

namespace headroom::binlog {
namespace {

// The codes of a query's status variables. Those from 128 on are MariaDB's.
enum StatusVariable : uint8_t {
  kOptions = 0,
  kSqlMode = 1,
  kAutoIncrement = 3,
  kCharsets = 4,
  kTimeZone = 5,
  kCatalog = 6,
  kTimeNames = 7,
  kDatabaseCharset = 8,
  kTablesForUpdate = 9,
  kDataWritten = 10,
  kInvoker = 11,
  kUpdatedDatabases = 12,
  kMicroseconds = 13,
  kExplicitDefaults = 16,
  kDdlXid = 17,
  kUtf8mb4Collation = 18,
  kRequiresPrimaryKey = 19,
  kTableEncryption = 20,
  kHighResolutionNow = 128,
  kMariadbXid = 129,
  kAlterPhase = 130,
};

struct Session {
  uint64_t microseconds = 0;
  uint64_t increment = 1;
  uint64_t increment_offset = 1;
  uint64_t explicit_defaults = 0;
  std::string_view time_zone = "+00:00";
};

void SkipNames(ByteReader& status) {
  constexpr uint64_t kTooMany = 254;
  const uint64_t count = status.Fixed(1);
  for (uint64_t i = 0; count != kTooMany && i < count; ++i) {
    status.Take(status.rest().find('\0'));
    status.Take(1);
  }
}

// Returns false at an unknown one. As they come in order of age, a server stops there too.
bool ReadVariable(ByteReader& status, Query& query, Session& session) {
  const auto skip = [&](uint64_t bytes) { return status.Take(bytes).size() == bytes; };
  switch (status.Fixed(1)) {
    case kOptions:
      // MariaDB keeps it among the options. MySQL has a variable for it, which comes later.
      session.explicit_defaults = status.Fixed(4) >> 24U & 1U;
      return true;
    case kSqlMode:
      query.sql_mode = status.Fixed(8);
      return true;
    case kAutoIncrement:
      session.increment = status.Fixed(2);
      session.increment_offset = status.Fixed(2);
      return true;
    case kCharsets:
      query.client_collation = status.Fixed(2);
      query.connection_collation = status.Fixed(2);
      query.server_collation = status.Fixed(2);
      return true;
    case kTimeZone:
      session.time_zone = status.Take(status.Fixed(1));
      return true;
    case kMicroseconds:
    case kHighResolutionNow:
      session.microseconds = status.Fixed(3);
      return true;
    case kExplicitDefaults:
      session.explicit_defaults = status.Fixed(1);
      return true;
    case kUtf8mb4Collation:
      query.settings.push_back(fmt::format("default_collation_for_utf8mb4 = {}", status.Fixed(2)));
      return true;
    case kAlterPhase:
      query.is_void = (status.Fixed(1) & 0b1010U) != 0;  // It starts, or rolls back.
      return false;
    case kUpdatedDatabases:
      SkipNames(status);
      return true;
    case kInvoker:
      return skip(status.Fixed(1)) && skip(status.Fixed(1));
    case kCatalog:
      return skip(status.Fixed(1));
    case kRequiresPrimaryKey:
    case kTableEncryption:
      return skip(1);
    case kTimeNames:
    case kDatabaseCharset:
      return skip(2);
    case kDataWritten:
      return skip(4);
    case kTablesForUpdate:
    case kDdlXid:
    case kMariadbXid:
      return skip(8);
    default:
      return false;
  }
}

}  // namespace

Tokens Query::Tokenized(size_t most) const {
  const bool ansi_quotes = (sql_mode >> 2U & 1U) != 0;
  const bool plain_backslashes = (sql_mode >> 20U & 1U) != 0;
  return Tokenize(sql,
                  fmt::format("{},{}", ansi_quotes ? "ANSI_QUOTES" : "",
                              plain_backslashes ? "NO_BACKSLASH_ESCAPES" : ""),
                  most);
}

Query ParseQuery(const Event& event) {
  ByteReader reader(event.body);
  reader.Take(8);  // They are the thread and the duration.
  const uint64_t database_bytes = reader.Fixed(1);
  Query query{.failed = reader.Fixed(2) != 0};
  ByteReader status(reader.Take(reader.Fixed(2)));
  query.database = reader.Take(database_bytes);
  reader.Take(1);
  query.sql = reader.rest();
  if (query.sql == "BEGIN" || query.sql == "COMMIT") return query;

  Session session;
  while (!status.empty() && ReadVariable(status, query, session)) {
  }
  query.settings.insert(
      query.settings.end(),
      {fmt::format("timestamp = {}.{:06}", event.seconds, session.microseconds),
       fmt::format("auto_increment_increment = {}", session.increment),
       fmt::format("auto_increment_offset = {}", session.increment_offset),
       fmt::format("explicit_defaults_for_timestamp = {}", session.explicit_defaults),
       "time_zone = " + QuoteString(session.time_zone)});
  return query;
}

}  // namespace headroom::binlog
