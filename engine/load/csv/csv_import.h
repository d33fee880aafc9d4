#pragma once

#include <string>

#include "engine/load/csv/csv_table.h"
#include "engine/load/loader/loader_pool.h"

namespace headroom {

// What the import of one CSV file does beyond that of a dump: it finds all the bad rows, sets them
// aside, and loads the file on several sessions. Only the job's own thread uses it.
class CsvImport {
 public:
  // Surveys the file. `input` must outlive it.
  CsvImport(Attempt& attempt, ServerLink& link, const Input& input)
      : attempt_(attempt), link_(link), input_(input), surveyed_(SurveyCsv(attempt, link, input)) {}

  const Manifest& manifest() const { return surveyed_.manifest; }

  // Throws if the table cannot have rows set aside, or the ids could be confused. In a dry run it
  // tries the rows, and throws if more are bad than are allowed.
  void Check(LoaderPool& loaders, const TableImport& table);

  // Loads a table that has transactions, and takes the rows that were set aside off its size.
  void Load(LoaderPool& loaders, TableImport& table);

  // Does the latter alone, for an import that has ended.
  void DiscountRejects(TableImport& table);

  // Returns the error that ended the load, with how many rows are in.
  Error WithRowsLoaded(const Error& error, const TableImport& table);

  // Returns what the outcome says of bad rows, or "".
  const std::string& report() const { return report_; }

 private:
  int allowed() const { return attempt_.request().import.csv.max_rejects.value_or(0); }
  void OnWorker(LoaderPool& loaders, const TableImport& table, const std::function<void()>& step);
  bool HasInsertTrigger(const TableName& table);
  int64_t RefusedOf(int64_t rejects) const;
  void RequireIdsApart(const TableImport& table);
  bool MayRunAhead(const TableImport& table);
  void SetAsideUnreadable(DumpLoader& loader, const TableImport& table);

  Attempt& attempt_;
  ServerLink& link_;
  const Input& input_;
  SurveyedCsv surveyed_;
  std::string report_;
};

}  // namespace headroom
