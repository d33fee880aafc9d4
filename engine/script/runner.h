#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/analyze/analyzer.h"
#include "engine/script/row_loader.h"
#include "engine/script/target.h"

namespace headroom {

// What has been told to the tracker, over all passes.
struct Tally {
  int64_t step = 0;
  Bytes stored_bytes = 0;
};

// Once a table has all its rows: counts them as the request says, and makes its ids safe.
void CheckRows(JobContext& context, ImportWorker& worker, const Outline& outline,
               const Entry& table);

// One pass through an SQL file, which runs what the checkpoint does not count as done. Without a
// checkpoint the input is a pipe, and it settles each thing's fate when it meets it. After an error
// it must be dropped.
class Runner {
 public:
  struct Parts {
    JobContext& context;
    Outline& outline;
    Target& target;
    ImportWorker& worker;
    const TableCheckpoint* checkpoint;
    Tally& tally;
  };

  Runner(const Parts& parts, const std::string& file, const Script::Options& options);

  // Goes on to the end, or to rows that must wait until that table's sample has been bounded.
  std::optional<AnalyzeTarget> Run();
  // Of the stored bytes that it has read.
  std::string checksum() const { return input_.checksum(); }

 private:
  void Meet();
  std::optional<AnalyzeTarget> SampleToBound();
  void Handle();
  void HandleDatabase();
  void Handle(Entry& entry, const Thing& named);
  void Create(Entry& entry, const Thing& named);
  void FinishEarly(Entry& table);
  void DropMade();
  void DropAll(const std::vector<Thing>& made);
  void Alter(const Entry& entry, const Thing& named);
  void Change(const Thing& destination, const std::string& sql, bool repeatable);
  void Change(const Thing& destination, const Cost& cost, bool repeatable,
              const std::function<void()>& act);
  void NeedDatabase(const std::string& source, const std::string& destination);
  void Tell(int64_t last_step, TableSize size, bool earlier);

  JobContext& context_;
  const ImportOptions& options_;
  Outline& outline_;
  Target& target_;
  Tally& tally_;
  bool is_pipe_;
  PackedReader& input_;
  Script script_;
  ScriptSession session_;
  RowLoader loader_;
  Entry* last_made_ = nullptr;  // Of the tables.
  bool renames_checked_ = false;
  bool held_ = false;  // The script's statement has not been handled yet.

  std::map<const Entry*, std::optional<ObjectKind>> made_;
  std::map<const Entry*, SourceShape> shapes_;
  std::map<std::string, std::string> database_options_;  // By source, of those that it creates.
  std::set<std::string> databases_;                      // Destinations that are known to exist.
};

}  // namespace headroom
