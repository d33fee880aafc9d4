#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/load/loader/dump_loader.h"
#include "engine/load/plan/renamer.h"

namespace headroom {

// Objects are created in these phases of an import, in this order.
enum class ObjectPhase { kBeforeDatabases, kBeforeTables, kAfterRows };

// An import's views, routines, triggers, events, sequences and placement policies. One checkpoint
// stands for them all: once it exists, what is there under their names is ours or was to be kept,
// and an attempt creates the rest. Only the job's own thread uses it.
class ObjectImports {
 public:
  // Looks at the target. Throws kTableExists where `ifExists` is Fail.
  ObjectImports(Attempt& attempt, ServerLink& link, const ImportRun& run, const Renamer& renamer,
                const std::vector<const DumpedObject*>& selected, Content content);

  // Returns the objects that the server cannot hold. The functions below leave them alone.
  const std::vector<Omission>& unsupported() const { return unsupported_; }
  bool AllDone() const;
  int64_t count() const { return std::ssize(objects_); }

  // Returns what the import would do to each object.
  std::vector<TableResult> DryRunResults() const;

  // Reads the objects' files, and checks their definers. Call it before anything is changed.
  void Check(DumpLoader& loader);
  // Drops the objects that are to be replaced.
  void Begin(DumpLoader& loader);
  // Creates the missing objects of the kinds that are created in `phase`.
  void Create(DumpLoader& loader, ObjectPhase phase);
  // Records that all are there. Throws kUnsupportedSchema if some are not, unless that is allowed.
  void Finish();

 private:
  struct Entry {
    const DumpedObject* source;
    Object destination;
    bool exists = false;
    std::string other_table;  // It is set if a trigger of that name is on another table.
  };

  bool IsReplaced(const Entry& entry) const;
  void FindExisting();
  void CreateOne(DumpLoader& loader, Connection& connection, const Entry& entry);

  Attempt& attempt_;
  ServerLink& link_;
  const Renamer& renamer_;
  std::vector<Entry> objects_;
  std::vector<Omission> unsupported_;
  std::vector<Omission> failures_;

  std::optional<TableCheckpoint> checkpoint_;
  std::optional<TableStage> stage_;
};

}  // namespace headroom
