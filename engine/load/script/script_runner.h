#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/analyze/analyzer.h"
#include "engine/load/script/row_loader.h"
#include "engine/load/script/script_checkpoint.h"
#include "engine/load/script/script_databases.h"
#include "engine/load/script/script_target.h"

namespace headroom {

// The progress that has been reported to the tracker, over all passes.
struct ReportedProgress {
  int64_t step = 0;  // It is that of the last row.
  Bytes stored_bytes = 0;
};

// Counts a table's rows as the request says, and rebases its ids. Call it once the table has all
// its rows.
void CheckRows(Attempt& attempt, ServerLink& link, Loader& loader, const Outline& outline,
               const ScriptEntry& table);

// One pass through an SQL file, which runs what the checkpoint does not count as done. Without a
// checkpoint the input is a pipe, and it decides each object's ownership when it meets the object.
// After an error it must be destroyed.
class ScriptRunner {
 public:
  struct Parts {
    Attempt& attempt;
    ServerLink& link;
    Outline& outline;
    ScriptTarget& target;
    Loaders& loaders;
    const ScriptCheckpoint* checkpoint;
    ReportedProgress& reported;
    LaneFailures& failures;
  };

  ScriptRunner(const Parts& parts, const std::string& file, const Script::Options& options);

  // Goes on to the end, or to rows that must wait until that table's sample has been bounded.
  std::optional<AnalyzeTarget> Run();

 private:
  void DecideForPipe();
  std::optional<AnalyzeTarget> SampleToBound();
  void Handle();
  void HandleDatabase();
  void Handle(ScriptEntry& entry);
  void CreateObject(ScriptEntry& entry, const SchemaObject& named);
  bool BeginCreating(ScriptEntry& entry, const SchemaObject& named, const TableName& destination);
  void CreateTable(ScriptEntry& entry, const SchemaObject& named);
  void ForgetIfAbsent(const ScriptEntry& table);
  bool IsRepeatable(const ScriptEntry& table);
  void CreateUnrecorded(ScriptEntry& table, std::string sql, const Cost& cost);
  void FinishEarly(ScriptEntry& table);
  void Finish(ScriptSession& session, ScriptEntry& table);
  ScriptSession& PlainSession();
  void DropMade();
  void DropAll(const std::vector<SchemaObject>& made);
  void Alter(ScriptEntry& entry);
  void Change(const SchemaObject& destination, const std::string& sql, bool repeatable);
  void Change(const SchemaObject& destination, const Cost& cost, bool repeatable,
              const std::function<void()>& act);
  void ReportProgress(int64_t last_step, TableSize size, bool earlier);

  Attempt& attempt_;
  ServerLink& link_;
  const ImportOptions& options_;
  Outline& outline_;
  ScriptTarget& target_;
  ReportedProgress& reported_;
  const ScriptCheckpoint* checkpoint_;
  bool is_pipe_;
  ImportRun any_run_;
  std::set<TableName> deferred_;  // An earlier import or attempt has left them without indexes.
  PackedReader& input_;
  Script script_;
  ScriptEntry* last_made_ = nullptr;  // The table that was created last.
  bool renames_checked_ = false;
  bool held_ = false;  // The script's statement has not been handled yet.

  std::map<const ScriptEntry*, std::optional<ObjectKind>> made_;
  std::map<const ScriptEntry*, SourceShape> shapes_;
  ScriptDatabases databases_{attempt_, outline_, target_};
  RowLoader rows_;  // It comes last but for its own, since its lanes use the rest.
  ScriptSessions& sessions_ = rows_.sessions();
};

}  // namespace headroom
