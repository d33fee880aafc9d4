#pragma once

// This turns a dump's CREATE TABLE or ALTER TABLE into the statement that the import runs. It does
// no I/O.

#include <string>
#include <vector>

#include "engine/load/plan/definitions/renamer.h"
#include "engine/load/plan/table_record.h"

namespace headroom {

struct TableStatement {
  // It is about the record's load name. A shadow gets its foreign keys only later, so an ALTER of
  // one may have nothing left to do, and is then empty.
  std::string sql;
  std::vector<ForeignKey> foreign_keys;  // These two are as the table is to have them in the end.
  std::vector<CheckConstraint> checks;
  KeyColumns key_columns;
  std::vector<Omission> outside;  // The foreign keys of a renamed copy that reach outside it.

  // Adds the constraints to the record's, unless it has them.
  void AddTo(TableRecord& record) const;
};

// `tokens` name the table `source` at `name_at`. Throws kUnsupportedSchema.
TableStatement PlaceTable(Tokens tokens, size_t name_at, const TableName& source,
                          const TableRecord& record, const Renamer& renamer,
                          const ImportOptions& options);
TableStatement PlaceCreateTable(std::string_view create, const TableName& source,
                                const TableRecord& record, const Renamer& renamer,
                                const ImportOptions& options);

// The temporary table on which an import tries a definition or rows.
inline constexpr const char* kTrialTable = "_headroom_trial";

// Returns the part of a CREATE TABLE after its name, less what no temporary table can have.
std::string AsTemporary(std::string_view create);

// Returns the AUTO_INCREMENT option of a CREATE TABLE, or "".
std::string NextIdOf(std::string_view create);

// Returns whether a CREATE TABLE has a primary key, or a unique key that can stand for one.
bool DefinesKey(std::string_view create, bool unique_suffices);
// Returns whether the order in which rows reach such a table makes no difference to them or to its
// memory, as long as they bring their ids. It is false for any engine that the statement names but
// InnoDB. The statement may also be an ALTER TABLE.
bool TakesRowsInAnyOrder(const Tokens& statement);
// Returns the engine that it names, or "".
std::string EngineOf(std::string_view create);

}  // namespace headroom
