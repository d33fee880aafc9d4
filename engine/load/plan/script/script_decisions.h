#pragma once

// These functions decide what becomes of an SQL file's tables and other objects. They do no I/O.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/load/plan/import_run.h"
#include "engine/load/plan/script/outline.h"

namespace headroom {

// Gives the entry its action and ownership. `existing` is what the target has under its name.
void DecideEntry(ScriptEntry& entry, const std::optional<SchemaObject>& existing, TableFacts facts,
                 IfExists if_exists);

// Resolves the selected `entries` in their order, calling `decide` for each that has no action yet.
// What the server cannot hold is skipped, and so is a trigger whose table is. Returns those losses,
// or throws what refuses the import.
std::vector<Omission> ResolveEntries(Outline& outline, std::span<ScriptEntry* const> entries,
                                     const std::function<void(ScriptEntry&)>& decide);

// Returns whether the table's rows may be sent before the earlier ones are in.
bool MayRunAhead(const Outline& outline, const ScriptEntry& table);

// Returns whether the table's indexes may be built after all of the file's statements.
bool MayDeferIndexes(const Outline& outline, const ScriptEntry& table);

// A file's own checkpoint has these slots where a table's has files. The ownership of each entry
// follows them.
enum ScriptSlot : size_t { kPositionSlot, kDefinitionSlot, kStepsSlot, kFirstOwnershipSlot };
// In a table's checkpoint, this slot says which import of the file has the table. The number is
// negative, so that it is not counted as rows.
inline constexpr size_t kOwnerSlot = 1;

// Returns the position that says that every step through `step` is done.
constexpr int64_t PositionAfter(int64_t step) { return 2 * step; }
// Returns the position that says that `step` has begun, and could not roll back.
constexpr int64_t PositionWithin(int64_t step) { return 2 * step - 1; }

// Says what the target holds of earlier attempts at an SQL file. A null checkpoint is none.
struct ResumeFacts {
  const StoredTable* file = nullptr;
  std::function<const StoredTable*(const ScriptEntry&)> checkpoint_of;
  std::function<bool(const ScriptEntry&)> exists;
  int64_t owner = 0;  // This import's tables have it in kOwnerSlot.
  int64_t steps = 0;  // This attempt reads the file as that many steps.
};

// Returns whether the file makes other objects and no table, and none of them exists.
bool HasLostItsObjects(const Outline& outline,
                       const std::function<bool(const ScriptEntry&)>& exists);

enum class Resumption {
  kBegin,
  kStartOver,  // Everything that earlier attempts made is gone, so their checkpoints are void.
  kResume,
};

// For kResume it gives the entries the ownership that an earlier attempt gave them. It also skips
// the tables that the run has imported under another filter. Throws kTableMissing or kTableExists
// if the import can neither begin nor go on.
Resumption DecideResume(Outline& outline, const ResumeFacts& facts, IfExists if_exists);

// Gives entries that have an earlier attempt's ownership the actions that undo its work. `find`
// returns what has an entry's name. Throws kRowsDiffer if that would take rows which were there.
void DecideStartOver(Outline& outline,
                     const std::function<std::optional<SchemaObject>(const ScriptEntry&)>& find,
                     IfExists if_exists);

}  // namespace headroom
