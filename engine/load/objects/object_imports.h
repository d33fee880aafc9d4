#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/load/checks/preflight.h"
#include "engine/load/loader/loader.h"
#include "engine/load/plan/definitions/object_statement.h"

namespace headroom {

// Objects are created in these phases of an import, in this order.
enum class ObjectPhase {
  kBeforeDatabases,
  kBeforeTables,
  kBeforeExchange,  // A swap's new triggers may call routines that the target lacks.
  kAfterExchange,   // It is the first try at the views and routines, whose failures do not count.
  kAfterRows,
};

// An import's views, routines, triggers, events, sequences and placement policies. One checkpoint
// stands for them all: once it exists, what is there under their names is ours or was to be kept,
// and an attempt creates the rest. Views and routines that are to be replaced serve until the rows
// are in. Only the job's own thread uses it.
class ObjectImports {
 public:
  // Looks at the target. `leaving` are the tables that the import drops or moves away, with their
  // triggers. Throws kTableExists where `ifExists` is Fail.
  ObjectImports(Attempt& attempt, ServerLink& link, const ImportRun& run, const Renamer& renamer,
                const std::vector<const DumpedObject*>& selected, Content content,
                const std::set<TableName>& leaving);

  bool AllDone() const;
  int64_t count() const { return std::ssize(objects_); }

  // Reads the objects' files, and checks them against the server. The functions below leave alone
  // those that it cannot hold, and those that the request skips. Call it before anything is
  // changed.
  Obstacles Check(Loader& loader);
  std::vector<const TableRecord*> Records() const;
  // Returns what the import would do to each object.
  std::vector<TableResult> DryRunResults() const;
  std::set<std::string> Collations(Loader& loader) const;

  // Under Replace, drops the objects that would act on the tables while they load.
  void Begin(Loader& loader);
  // Creates or replaces the objects of the kinds that are due in `phase`.
  void Create(Loader& loader, ObjectPhase phase);
  // Records that all are there. Throws kUnsupportedSchema if some are not, unless that is allowed.
  void Finish();

  struct Trigger {
    ObjectStatement statement;
    const std::map<std::string, std::string>* settings;
  };
  // Returns the table's triggers in their order.
  std::vector<Trigger> TriggersOn(Loader& loader, const TableName& table) const;

 private:
  struct Entry : TableRecord {
    const DumpedObject* source = nullptr;
    size_t slot = 0;
    bool exists = false;
    bool is_stale = false;  // What has its name has yet to be replaced.
    bool goes_with_table = false;
    bool was_enabled = false;  // An event that Begin() has dropped was enabled.
    std::string other_table;   // It is set if a trigger of that name is on another table.

    Object object() const { return destination.AsObject(); }
  };

  static Tokens TokensOf(Loader& loader, const Entry& entry);
  ObjectStatement StatementOf(Loader& loader, const Entry& entry) const;
  void FindExisting();
  void AvoidOtherTables(const std::set<TableName>& leaving);
  void Decide(Content content);
  void RepairAfterKill(Loader& loader, const std::vector<Entry*>& entries);
  void Send(Loader& loader, Connection& connection, const Entry& entry,
            const ObjectStatement& statement, bool replaces);
  void SendOverMissingDefiners(Loader& loader, Connection& connection, const Entry& entry,
                               const ObjectStatement& statement, bool replaces);
  void SendExpired(Loader& loader, Connection& connection, const Entry& entry,
                   ObjectStatement statement);
  void CreateOne(Loader& loader, Connection& connection, Entry& entry, ObjectPhase phase);

  Attempt& attempt_;
  ServerLink& link_;
  const Renamer& renamer_;
  const ImportOptions& options_;
  std::vector<Entry> objects_;
  std::vector<Omission> unsupported_;
  std::vector<Omission> failures_;

  std::optional<TableCheckpoint> checkpoint_;
  std::optional<TableStage> stage_;
  bool begins_anew_ = false;  // The stored checkpoint is void.
};

}  // namespace headroom
