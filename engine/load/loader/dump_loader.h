#pragma once

#include <functional>

#include "engine/load/loader/loader.h"
#include "engine/load/loader/table_import.h"
#include "engine/load/plan/load_target.h"
#include "engine/load/target/definition_fitter.h"
#include "engine/rows/row_sink.h"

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
  void ReadRows(RowSource& source, RowSink& sink);

  // Returns how a file's columns go into `target`.
  LoadTarget Match(const TableImport& table, const Table& target,
                   const std::vector<std::string>& columns) const;

  // Loads the rest of one file. Each batch commits together with its position.
  void LoadFile(TableImport& table, size_t file);

  // Loads all of a small table at stage kCreating in one transaction, under the caller's admission.
  void LoadAll(TableImport& table);

 private:
  bool TranscodesLatin1() const;
  void SendFile(const TableImport& table, const DataFile& data);
  RowSender SenderFor(const TableImport& table, const RowSource& source, const std::string& file);
  Cost BatchCost(const TableImport& table, const LoadTarget& target) const;
  void Skip(RowSource& source, int64_t rows);
  void Commit(TableImport& table, size_t file, int64_t rows, const Cost& cost,
              const std::function<Duplicates()>& send);

  const Manifest& manifest_;

  DefinitionFitter fitter_;
};

}  // namespace headroom
