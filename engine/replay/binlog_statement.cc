#include "engine/replay/binlog_statement.h"

#include <openssl/evp.h>

#include <utility>

#include "engine/binlog/events/bytes.h"

namespace headroom {
namespace {

constexpr size_t kMostTablesInRun = 32;

std::string RowsPrefix(uint64_t table_id, uint16_t flags) {
  std::string prefix;
  binlog::PutFixed(prefix, table_id, binlog::kTableIdBytes);
  binlog::PutFixed(prefix, flags, 2);
  return prefix;
}

}  // namespace

std::string BinlogSql(std::string_view events) {
  std::string sql = "BINLOG '";
  const size_t start = sql.size();
  sql.resize(start + (events.size() + 2) / 3 * 4 + 1);
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(sql.data() + start),
                  reinterpret_cast<const unsigned char*>(events.data()),
                  static_cast<int>(events.size()));
  sql.back() = '\'';
  return sql;
}

void BinlogStatement::Add(const binlog::TableMap& table, const RowTarget& target,
                          const binlog::Event& event) {
  // Unique keys are always checked, since InnoDB may otherwise load an empty table in a way that a
  // later event undoes.
  auto flags = static_cast<uint16_t>(binlog::ParseRows(event).flags &
                                     ~(binlog::kEndsStatement | binlog::kNoUniqueChecks));
  if (!target.cascades) flags |= binlog::kNoForeignKeyChecks;
  auto mapped = tables_.find(target.name);
  const bool fits_run = mapped == tables_.end() ? tables_.size() < kMostTablesInRun
                                                : mapped->second.columns == table.columns;
  if (flags != flags_ || !fits_run) {
    CloseRun();
    mapped = tables_.end();
  }
  flags_ = flags;
  if (mapped == tables_.end()) {
    mapped = tables_
                 .emplace(target.name, binlog::TableMap{tables_.size() + 1, table.flags,
                                                        target.name, table.columns})
                 .first;
    const std::string body = mapped->second.Body();
    binlog::AppendEvent({event.seconds, binlog::Type::kTableMap, event.server_id, 0, 0, body}, "",
                        checksummed_, maps_);
  }
  last_rows_ = rows_.size();
  binlog::AppendEvent(event, RowsPrefix(mapped->second.id, flags), checksummed_, rows_);
}

void BinlogStatement::CloseRun() {
  if (rows_.empty()) return;
  const binlog::Event last =
      binlog::ParseEvent(std::string_view{rows_}.substr(last_rows_), checksummed_);
  closed_.append(maps_).append(rows_, 0, last_rows_);
  binlog::AppendEvent(last,
                      RowsPrefix(binlog::ParseRows(last).table_id, flags_ | binlog::kEndsStatement),
                      checksummed_, closed_);
  tables_.clear();
  maps_.clear();
  rows_.clear();
}

std::string BinlogStatement::Take() {
  CloseRun();
  rows_.shrink_to_fit();
  return BinlogSql(std::exchange(closed_, {}));
}

}  // namespace headroom
