#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/binlog/points.h"
#include "engine/load/checkpoint/checkpoint.h"
#include "engine/load/loader/dump_loader.h"
#include "engine/replay/restored_schema.h"

namespace headroom {

// Throws kInvalidSpec unless the request's point in time goes with its other options.
void CheckPointInTime(const JobRequest& request);

// Takes the tables that an import has loaded on to the request's point in time. Only the job's own
// thread uses it.
class LogReplay {
 public:
  // Finds the way from the dump to that point. Throws kPointOutOfReach or kUnsupportedServer.
  LogReplay(Attempt& attempt, ServerLink& link, const ImportRun& run, const Manifest& manifest);

  // Once it has begun, the tables no longer are what the dump says.
  bool has_begun() const { return stage_ > TableStage::kCreating; }
  bool is_done() const { return stage_ == TableStage::kDone; }
  // Makes it begin anew, for tables that are loaded again.
  void Forget() { stage_.reset(); }

  // Reads all of the way, and throws what would stop it. It changes nothing.
  void Check(DumpLoader& loader);
  // Returns the stored bytes that it reads, as a measure of its work.
  Bytes work() const { return work_; }
  // Returns what it would replace besides the dump's tables.
  std::vector<TableResult> DryRunResults() const;

  // Removes a checkpoint that no longer holds. Call it before any table is loaded.
  void Begin();
  // Applies the log, and analyzes what that changed. It is not done unless `verify` then returns.
  void Run(const std::function<void()>& verify);

  // Returns a sentence on what it has done, or in a dry run would do.
  std::string Report() const;

 private:
  int64_t HashOfEnd() const;
  RestoredSchema NewSchema();
  void CheckTarget(const RestoredSchema& schema, DumpLoader& loader);
  void FindTakenNames(const RestoredSchema& schema);
  void RequireNoOutsideChildren(const RestoredSchema& schema);
  void Analyze(const std::vector<TableName>& tables);

  Attempt& attempt_;
  ServerLink& link_;
  const Manifest& manifest_;
  const ImportOptions& options_;
  TableFilter filter_;
  std::unique_ptr<Storage> folder_;
  binlog::Archive archive_;
  binlog::SegmentReader reader_;
  binlog::Route route_;
  TableCheckpoint checkpoint_;
  std::optional<TableStage> stage_;
  std::map<TableName, std::vector<Reference>> references_;
  std::vector<SchemaObject> taken_;  // The target has these, and the log makes them.
  int64_t transactions_ = 0;
  Bytes work_ = 0;
};

}  // namespace headroom
