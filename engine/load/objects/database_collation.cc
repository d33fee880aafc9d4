#include "engine/load/objects/database_collation.h"

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/sql/catalog/objects.h"
#include "engine/sql/dialect/in_database.h"
#include "engine/storage/checksum.h"

namespace headroom {
namespace {

// Its one slot holds minus the collation's number.
TableCheckpoint CheckpointOf(const ImportRun& run, const std::string& database) {
  return {run, {}, {"", "collation " + Checksum::Of(database)}};
}

void Alter(Connection& connection, const Dialect& dialect, const std::string& database,
           const std::string& collation) {
  ExecuteIn(connection, dialect, database,
            fmt::format("ALTER DATABASE {} COLLATE {}", QuoteName(database), QuoteName(collation)));
}

// MariaDB lists some collations by their full names only in the second table.
std::string Collations(Connection& connection) {
  const bool has_full_names =
      !connection
           .FirstRow(
               "SHOW COLUMNS FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY LIKE "
               "'FULL_COLLATION_NAME'")
           .empty();
  return fmt::format("(SELECT ID id, {} name FROM information_schema.{}) c",
                     has_full_names ? "FULL_COLLATION_NAME" : "COLLATION_NAME",
                     has_full_names ? "COLLATION_CHARACTER_SET_APPLICABILITY" : "COLLATIONS");
}

}  // namespace

void WithDatabaseCollation(Connection& connection, const Dialect& dialect, const ImportRun& run,
                           const std::string& database, const std::string& collation,
                           const std::function<void()>& create) {
  const std::string own = ReadDatabaseCollation(connection, database);
  if (own == collation) return create();
  const int64_t number = connection.Integer(
      fmt::format("SELECT id FROM {} WHERE name = {}", Collations(connection), QuoteString(own)));
  const TableCheckpoint checkpoint = CheckpointOf(run, database);
  checkpoint.Begin(connection, /*keeps_rows=*/true);
  checkpoint.BeginLoading(connection, {-number});
  try {
    Alter(connection, dialect, database, collation);
    create();
  } catch (const SqlError& error) {
    if (!error.ended_connection()) RestoreDatabaseCollation(connection, dialect, run, database);
    throw;
  }
  RestoreDatabaseCollation(connection, dialect, run, database);
}

void RestoreDatabaseCollation(Connection& connection, const Dialect& dialect, const ImportRun& run,
                              const std::string& database) {
  const TableCheckpoint checkpoint = CheckpointOf(run, database);
  if (checkpoint.ReadStage(connection) != TableStage::kLoading) return;
  const std::string own =
      connection
          .FirstRow(fmt::format("SELECT name FROM {} WHERE id = {}", Collations(connection),
                                -checkpoint.ReadPosition(connection, 0)))
          .at(0);
  if (ReadDatabaseCollation(connection, database) != own) Alter(connection, dialect, database, own);
  checkpoint.Remove(connection);
}

}  // namespace headroom
