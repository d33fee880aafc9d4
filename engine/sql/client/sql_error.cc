#include "engine/sql/client/sql_error.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "engine/base/row_values.h"

namespace headroom {
namespace {

constexpr unsigned kSyntaxError = 1064;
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
    case 1105:  // The code for anything, and on older builds of TiDB for its quota too.
      if (Contains(text, "pxc_strict_mode")) return Reason::kAccessDenied;
      if (Contains(text, "exceeding the deadline")) return Reason::kTransientError;
      if (Contains(text, "pessimistic lock retry limit") || Contains(text, "lock wait timeout"))
        return Reason::kLockTimeout;
      if (Contains(text, "raft entry is too large")) return Reason::kRowTooLarge;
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
    case 1290:  // An option of the server's forbids the statement.
      if (Contains(text, "read-only") || Contains(text, "read_only"))
        return Reason::kTransientError;
      return Contains(text, "-mem-used") ? Reason::kQuotaExceeded : Reason::kSqlFailed;
    case 1047:  // A Galera node has not joined its cluster.
      return Contains(text, "WSREP") ? Reason::kTransientError : Reason::kSqlFailed;
    case 1180:  // A commit failed, as one does that passes Galera's limits.
      return Contains(text, "wsrep_max_ws") || Contains(text, "error 90 ") ? Reason::kQuotaExceeded
                                                                           : Reason::kSqlFailed;
    case 1461:  // No prepared statement is left.
    case 1836:  // The server is read-only.
    case 3100:  // Group Replication has lost its primary, or rolled back the transaction.
    case 3101:
      return Reason::kTransientError;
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

// A trigger may also choose a code that no server has.
bool IsSignal(unsigned code, std::string_view sql_state) {
  return code == 1643 || code == 1644 || code >= 20'000 || sql_state.starts_with("45");
}

// The standard's classes are 22 for data and 23 for constraints. The state 21000 is for a trigger's
// subquery that finds several rows.
bool IsAboutValues(unsigned code, std::string_view sql_state) {
  // NULL, duplicate, range, truncation, charset, length, function, geometry, partition, JSON, CHECK
  // and a multi-valued index.
  constexpr auto kCodes =
      std::to_array<unsigned>({1048, 1062, 1263, 1264, 1265, 1292, 1300, 1366, 1406, 1411, 1416,
                               1526, 3140, 3819, 4025, 3905, 3906, 3908});
  if (code == 1217 || code == 1451) return false;  // A DROP TABLE of a parent gets these too.
  return std::ranges::count(kCodes, code) > 0 || IsSignal(code, sql_state) ||
         sql_state.starts_with("22") || sql_state.starts_with("23") || sql_state == "21000";
}

// A syntax error quotes what follows it, which may be a row, or a statement with a password.
std::string MarkSyntaxError(const std::string& text) {
  static const RE2 kQuotation(R"((?s)(.*? near ['"][A-Za-z_`\s]*)(.*))", RE2::Latin1);
  static const RE2 kSecret("(?i)IDENTIFIED|PASSWORD", RE2::Latin1);
  std::string words;
  std::string rest;
  if (!RE2::FullMatch(text, kQuotation, &words, &rest)) return text;
  return words + (RE2::PartialMatch(text, kSecret) ? "..." : RowValue(rest));
}

// The server's own words put a value in quotes. A trigger may choose any words, under any code.
std::string Marked(unsigned code, std::string_view text, std::string_view sql_state) {
  static const RE2 kServersWords(
      "^(Column '|Duplicate entry '|Out of range value for |Data (truncated|too long) for |"
      "(Incorrect|Truncated incorrect) \\w+ value: '|Table has no partition for |"
      "Invalid JSON text: |Check constraint '|CONSTRAINT `|Cannot get geometry object|"
      "Cannot add or update a child row)",
      RE2::Latin1);
  if (!IsAboutValues(code, sql_state))
    return code == kSyntaxError ? MarkSyntaxError(std::string(text)) : std::string(text);
  return !IsSignal(code, sql_state) && RE2::PartialMatch(std::string(text), kServersWords)
             ? MarkRowValues(text)
             : RowValue(text);
}

}  // namespace

SqlError::SqlError(unsigned code, std::string_view text, std::string_view sql_state)
    : Error(Classify(code, text), "{} (error {})", Marked(code, text, sql_state), code),
      code_(code),
      is_about_values_(IsAboutValues(code, sql_state)) {}

SqlError SqlError::WithTextAsRowValue() const {
  SqlError hidden = *this;
  const std::string text = ShowRowValues(what());
  const size_t end = text.rfind(" (error ");
  static_cast<Error&>(hidden) = {reason(), "{}{}", RowValue(text.substr(0, end)), text.substr(end)};
  return hidden;
}

bool SqlError::ended_connection() const {
  return reason() == Reason::kServerLost || code_ == kGlobalMemoryLimit ||
         code_ == kConnectionMemoryLimit || code_ == kServerPacketTooLarge ||
         code_ == kClientPacketTooLarge;
}

bool SqlError::is_about_crashed_table() const {
  constexpr std::array<unsigned, 6> kCodes = {126, 144, 145, 1034, 1194, 1195};
  return std::ranges::count(kCodes, code_) > 0;
}

// An error that is not listed may pass, so it is no reason to leave anything out.
bool SqlError::is_about_definition() const {
  constexpr auto kCodes = std::to_array<unsigned>(
      {// Syntax, and features that the server lacks.
       1064, 1149, 1193, 1235, 1286, 1289, 1478, 1911, 1912, 3161, 4161, 8108, 8200, 8216, 8239,
       // Types, defaults, character sets and sizes.
       1059, 1063, 1067, 1074, 1101, 1115, 1117, 1118, 1166, 1253, 1273, 1291, 1294, 1425, 1426,
       1439,
       // Keys, generated columns and constraints.
       1069, 1070, 1071, 1075, 1089, 1163, 1167, 1170, 1171, 1173, 1214, 1283, 1464, 1709, 1901,
       3102, 3152, 3750, 3753, 3763, 3770, 3814, 3818,
       // Partitions.
       1491, 1499, 1503, 1506, 1564, 1659,
       // What a view or a stored program names, and what its server demands of it.
       1049, 1054, 1055, 1146, 1267, 1298, 1305, 1351, 1356, 1370, 1418, 1419, 1449, 1582, 1630,
       3011, 4031});
  // TiDB gives its code for anything to much that it does not support.
  constexpr unsigned kAnything = 1105;
  const std::string text = ToLower(what());
  return reason() == Reason::kSqlFailed &&
         (std::ranges::count(kCodes, code_) > 0 ||
          (code_ == kAnything && (Contains(text, "support") || Contains(text, "invalid"))));
}

}  // namespace headroom
