#pragma once

#include <functional>
#include <utility>

#include "engine/load/loader/loader.h"
#include "engine/load/loader/table_import.h"
#include "engine/load/plan/load_target.h"
#include "engine/load/target/definition_fitter.h"

namespace headroom {

// Loads the files that a manifest lists, and reads its definitions as this server can take them.
class DumpLoader : public Loader {
 public:
  // It uses LOAD DATA only if `may_load_data`, and the server allows that.
  DumpLoader(Attempt& attempt, ServerLink& link, const Storage& storage, const Manifest& manifest,
             bool may_load_data);

  // Throws kDumpDamaged unless each of the table's files has its checksum.
  void VerifyFiles(const DumpedTable& table);

  // Returns the cost of sending one of the file's wide rows. Throws kRowTooLarge.
  Cost WidestRowCost(const DataFile& file);

  // Throws kRowTooLarge if the file has a value that the loader could not send. It reads the file
  // only if a row is that large.
  void RequireValuesFit(const DumpedTable& table, const DataFile& file);

  // These two return the statement as this server can take it.
  FittedDefinition ReadTableDefinition(const DumpedTable& table);
  FittedDefinition ReadDatabaseDefinition(const DumpedDatabase& database);

  const Manifest& manifest() const { return manifest_; }

  // Checks the file against its checksum first. The source is valid until the loader opens another
  // file.
  std::unique_ptr<RowSource> OpenDataFile(const DumpedTable& table, const DataFile& file);

  // Returns how a file's columns go into `target`.
  LoadTarget Match(const TableImport& table, const Table& target,
                   const std::vector<std::string>& columns) const;

  // Loads the rest of one file. Each batch commits together with its position.
  void LoadFile(TableImport& table, size_t file);

  // Loads all of a small table at stage kCreating in one transaction, under the caller's admission.
  // The caller has just made the table by `create`.
  void LoadAll(TableImport& table, const Tokens& create);

  // The rest are the steps of LoadFile(). A batch may be another loader's.
  LoadTarget TargetFor(const TableImport& table, const std::vector<std::string>& columns) {
    return TargetFor(table, Describe(table), columns);
  }
  int64_t NextBatchRows(const TableImport& table);
  void Skip(RowSource& source, int64_t rows);
  Cost BatchCost(const TableImport& table, const RowBatch& batch, const LoadTarget& target) const;
  // Admits and commits the file's next `rows`, which `send` sends, and counts them as progress.
  void LoadNext(TableImport& table, size_t file, int64_t rows, const Cost& cost,
                const std::function<Duplicates()>& send);
  // Does the same for the batch's open row, once its whole ones are in.
  void LoadOpenRow(TableImport& table, size_t file, RowSource& source, RowBatch& batch,
                   RowSender& sender);

  struct Positions {
    int64_t from;
    int64_t to;
  };
  // Sends rows and moves the file's position in one transaction. If `await_turn` is set, the
  // position moves once that has returned.
  void Commit(const TableImport& table, size_t file, Positions positions,
              const std::function<Duplicates()>& send, const std::function<void()>& await_turn);

 private:
  bool TranscodesLatin1() const;
  Table Describe(const TableImport& table);
  Table DescribeCreated(const TableImport& table, const Tokens& create);
  LoadTarget TargetFor(const TableImport& table, const Table& target,
                       const std::vector<std::string>& columns);
  void SendFile(const TableImport& table, const Table& target, const DataFile& data);

  const Manifest& manifest_;
  DefinitionFitter fitter_;
  bool has_filled_batch_ = false;
  // The file and the position of the wide row that was last to be sent again, and its decimals.
  std::pair<const DataFile*, int64_t> resent_row_;
  RowDecimals resent_decimals_;
};

}  // namespace headroom
