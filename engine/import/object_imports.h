#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/import/import_worker.h"
#include "engine/import/renamer.h"

namespace headroom {

// An import's views, routines, triggers, events, sequences and placement policies. One checkpoint
// stands for them all: once it exists, what is there under their names is ours or was to be kept,
// and an attempt creates the rest. Only the job's own thread uses it.
class ObjectImports {
 public:
  // Looks at the target. Throws kTableExists where `ifExists` is Fail.
  ObjectImports(JobContext& context, const ImportRun& run, const Renamer& renamer,
                const std::vector<const DumpedObject*>& selected, Content content);

  // Those that the server cannot hold, which nothing below touches.
  const std::vector<std::string>& unsupported() const { return unsupported_; }
  bool AllDone() const;
  int64_t count() const { return std::ssize(objects_); }

  // What each of them is in for.
  std::vector<TableResult> Foresee() const;

  // Reads their files, and checks their definers. Before anything is changed.
  void Check(ImportWorker& worker);
  // Drops those that are to be replaced.
  void Begin(ImportWorker& worker);
  // Those of the kinds from `first` through `last` that are missing.
  void Create(ImportWorker& worker, ObjectKind first, ObjectKind last);
  // Records that all are there. Throws kUnsupportedSchema if some are not, unless that is allowed.
  void Finish();

 private:
  struct Entry {
    const DumpedObject* source;
    Object destination;
    bool exists = false;
    std::string other_table;  // Where a trigger of that name is on another table.
  };

  bool IsReplaced(const Entry& entry) const;
  void FindExisting();
  void CreateOne(ImportWorker& worker, Connection& connection, const Entry& entry);

  JobContext& context_;
  const Renamer& renamer_;
  std::vector<Entry> objects_;
  std::vector<std::string> unsupported_;
  std::vector<std::string> failures_;
  DumpedTable no_table_;
  std::optional<TableCheckpoint> checkpoint_;
  std::optional<TableStage> stage_;
};

}  // namespace headroom
