#include "engine/sql/client/sql_error.h"

#include <algorithm>
#include <array>

namespace headroom {
namespace {

constexpr unsigned kGlobalMemoryLimit = 4081;
constexpr unsigned kConnectionMemoryLimit = 4082;
constexpr unsigned kServerPacketTooLarge = 1153;
constexpr unsigned kClientPacketTooLarge = 2020;

Reason Classify(unsigned code, std::string_view text) {
  switch (code) {
    case 1044:  // To a database.
    case 1045:  // The password, and on MySQL some global privileges.
    case 1130:  // From this host.
    case 1142:  // To a table.
    case 1143:  // To a column.
    case 1227:  // A global privilege.
    case 1698:  // With no password.
    case 1820:  // The password has expired.
    case 1862:
    case 3118:  // The account is locked.
    case 4151:
      return Reason::kAccessDenied;
    case 1040:  // Too many connections.
    case 2002:
    case 2003:
    case 2005:
      return Reason::kHostUnreachable;
    case 1053:  // The server is shutting down.
    case 1158:  // Network reads and writes.
    case 1159:
    case 1160:
    case 1161:
    case 1927:  // The connection was killed.
    case 2006:
    case 2013:
    case 2055:
    case 4031:  // The connection was idle for too long.
      return Reason::kServerLost;
    case 2026:
    case 3159:  // The server insists on TLS.
      return Reason::kTlsFailed;
    case kSqlLockWaitTimeout:
    case kSqlDeadlock:
      return Reason::kLockTimeout;
    case 1105:  // TiDB's code for anything, and on older builds for these too.
      return Contains(text, "Memory Quota") || Contains(text, "memory quota") ||
                     Contains(text, "allowed memory limit")
                 ? Reason::kQuotaExceeded
                 : Reason::kSqlFailed;
    case 8004:  // The transaction is too large.
    case 8175:  // The session's memory.
    case 8176:  // The instance's memory.
    case 8180:
    case 8253:  // A resource group's limit on one statement.
      return Reason::kQuotaExceeded;
    case 8002:  // Write conflicts.
    case 8005:
    case 8022:
    case 9007:
    case 8027:  // The schema changed, or could not be loaded in time.
    case 8028:
    case 8252:  // A resource group's rate.
    case 9001:  // PD or TiKV is slow, busy, or moving a Region.
    case 9002:
    case 9003:
    case 9004:
    case 9005:
    case 9008:
    case 9010:
    case 9011:
      return Reason::kTransientError;
    case 8055:
    case 9006:
      return Reason::kSnapshotGone;
    case 1290:  // Shared with other options, such as read-only.
      return Contains(text, "-mem-used") ? Reason::kQuotaExceeded : Reason::kSqlFailed;
    case kGlobalMemoryLimit:
    case kConnectionMemoryLimit:
      return Reason::kQuotaExceeded;
    case kServerPacketTooLarge:
    case 8025:  // One row passes TiDB's entry limit.
      return Reason::kRowTooLarge;
    case 1412:                   // The table's definition changed after the snapshot.
    case kClientPacketTooLarge:  // A row grew after it was measured.
      return Reason::kSourceChanged;
    default:
      return Reason::kSqlFailed;
  }
}

}  // namespace

SqlError::SqlError(unsigned code, std::string_view text)
    : Error(Classify(code, text), "{} (error {})", text, code), code_(code) {}

bool SqlError::ended_connection() const {
  return reason() == Reason::kServerLost || code_ == kGlobalMemoryLimit ||
         code_ == kConnectionMemoryLimit || code_ == kServerPacketTooLarge ||
         code_ == kClientPacketTooLarge;
}

bool SqlError::is_about_values() const {
  // NULL, duplicate, range, truncation, charset, length, geometry, partition, JSON and CHECK.
  constexpr std::array<unsigned, 14> kCodes = {1048, 1062, 1263, 1264, 1265, 1292, 1300,
                                               1366, 1406, 1416, 1526, 3140, 3819, 4025};
  return std::ranges::find(kCodes, code_) != kCodes.end();
}

}  // namespace headroom
