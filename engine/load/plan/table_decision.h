#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/options.h"

namespace headroom {

// Checkpoints store these names. A table passes through the stages in this order.
enum class TableStage { kCreating, kLoading, kIndexing, kAnalyzing, kDone };
constexpr auto EnumNames(TableStage /*tag*/) {
  return Spellings("creating", "loading", "indexing", "analyzing", "done");
}

// Says what an import's input does to one table or other object.
struct TableChanges {
  bool defines = false;  // It creates or drops it.
  bool fills = false;    // It adds rows, or empties it.
  bool alters = false;
  bool destroys = false;  // It alters it in a way that may drop data.
  bool expects = false;   // It alters it without IF EXISTS.
};

// Says what the checkpoint and the target have under one name.
struct TableFacts {
  std::optional<TableStage> stage;
  bool exists = false;
  bool is_table = true;
  bool counts_rows = false;  // The checkpoint says that rows have been loaded.
  bool empty = false;        // It is false where nobody has looked.
  bool transactional = true;
};

enum class TableAction {
  kCreate,
  kReplace,
  kTruncate,
  kAdopt,  // It is empty: just created by an attempt that died, or emptied by someone since.
  kAppend,
  kResume,  // It stays as it is, and the import goes on from its checkpoint if it has one.
  kRefuseExisting,
  kRefuseUntransactional,
  kRefuseMissing,
};

// Returns whether the choice lets an import destroy the rows that are there.
inline bool DestroysRows(IfExists if_exists) {
  return if_exists != IfExists::kFail && if_exists != IfExists::kAppend;
}
// Returns whether the choice uses a table that is there, with its definition as it is.
inline bool KeepsDefinitions(IfExists if_exists) {
  return if_exists == IfExists::kTruncate || if_exists == IfExists::kAppend;
}

// Returns the choice that holds for the table which takes the rows. A swap's is its own, so one
// that another run has left is replaced.
inline IfExists ForLoadedTable(IfExists if_exists) {
  return if_exists == IfExists::kSwap ? IfExists::kReplace : if_exists;
}

// This is the one `ifExists` decision, for every kind of input.
TableAction DecideTable(const TableChanges& changes, const TableFacts& facts, IfExists if_exists);

// Collects the tables that are refused, so that one error can name them all.
class Refusals {
 public:
  // Ignores an action that is no refusal.
  void Add(TableAction action, std::string name);
  // Throws kTableExists or kTableMissing unless none was added.
  void ThrowIfAny() const;

 private:
  std::map<TableAction, std::vector<std::string>> names_;
};

}  // namespace headroom
