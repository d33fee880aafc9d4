#include "engine/extract/omissions/hidden_parts.h"

#include <memory>

#include "engine/extract/locks/cache_sweeper.h"
#include "engine/sql/catalog/exact_literals.h"
#include "engine/sql/catalog/history.h"
#include "engine/sql/catalog/zoned_columns.h"

namespace headroom {
namespace {

void AddHistory(const DumpOptions& options, Connection& connection, Table& table,
                Omissions& omissions) {
  const char* why = nullptr;
  if (options.Omits(Omit::kHistory)) {
    why = "the dump holds only the current rows";
  } else if (!CanInsertHistory(connection)) {
    why = "MariaDB can restore earlier rows only from 10.11 on";
  } else if (!IncludeHistory(connection, table)) {
    why = "its periods are the ids of this server's transactions";
  }
  if (why != nullptr) omissions.Add(Omit::kHistory, {kOmittedHistory, table.name.Display(), why});
}

void NoteZonedColumns(Connection& connection, const TableName& table, Omissions& omissions) {
  const std::vector<std::string> zoned = FindZonedColumns(connection, table);
  if (zoned.empty()) return;
  omissions.Add(Omit::kGeneratedValues,
                {kOmittedValues, table.Display(),
                 fmt::format("the values of {} were generated in another time zone, and a restore "
                             "generates them in UTC",
                             ListSome(zoned))},
                "use a plain column, or one that is generated from a DATETIME");
}

void AddExactLiterals(Connection& connection, const Traits& traits, Table& table,
                      Omissions& omissions) {
  const std::vector<std::string> unread = ReadExactLiterals(connection, traits, table);
  if (unread.empty()) return;
  omissions.Add(Omit::kUnreadableMembers,
                {kOmittedMembers, table.name.Display(),
                 fmt::format("a question mark in a member of {} may stand for another character",
                             ListSome(unread))},
                "grant the account CREATE TEMPORARY TABLES on the database");
}

}  // namespace

void AddHiddenParts(Attempt& attempt, ServerLink& link, std::vector<Table>& tables,
                    Omissions& omissions) {
  const DumpOptions& options = attempt.request().dump;
  const auto has_history = [&](const Table& table) {
    return table.keeps_history && options.content != Content::kSchema;
  };
  const auto has_doubts = [&](const Table& table) {
    return !table.doubtful_columns.empty() && link.traits().prints_utf8mb3 &&
           options.content != Content::kData;
  };
  const auto may_be_zoned = [&](const Table& table) {
    return table.generated_columns > 0 && table.has_timestamp &&
           options.content != Content::kSchema;
  };
  std::shared_ptr<Connection> connection;
  CacheSweeper sweeper(link);
  for (Table& table : tables) {
    if (!has_history(table) && !may_be_zoned(table) && !has_doubts(table)) continue;
    if (!connection) connection = link.ConnectAside(attempt.stop());
    if (has_history(table)) AddHistory(options, *connection, table, omissions);
    if (may_be_zoned(table)) NoteZonedColumns(*connection, table.name, omissions);
    if (has_doubts(table)) AddExactLiterals(*connection, link.traits(), table, omissions);
    sweeper.AfterOpening(*connection, table);
  }
}

}  // namespace headroom
