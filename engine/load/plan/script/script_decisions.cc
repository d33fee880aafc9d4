#include "engine/load/plan/script/script_decisions.h"

#include <algorithm>
#include <iterator>

#include "engine/load/plan/index_choice.h"

namespace headroom {
namespace {

// As with a folder, a table that the run has imported under another filter is done.
bool SkipIfImportedElsewhere(ScriptEntry& entry, const ResumeFacts& facts, IfExists if_exists) {
  const StoredTable* stored =
      entry.selected && !entry.source.kind ? facts.checkpoint_of(entry) : nullptr;
  if (stored == nullptr || stored->PositionOf(kOwnerSlot) == facts.owner || !facts.exists(entry))
    return false;
  if (stored->stage == TableStage::kDone) {
    entry.Skip();
    return true;
  }
  if (if_exists != IfExists::kAppend) return false;
  throw Error(Reason::kTableExists,
              "an unfinished import of this file, with another filter, has rows in {}; finish that "
              "one first",
              entry.destination.Display());
}

}  // namespace

void DecideEntry(ScriptEntry& entry, const std::optional<SchemaObject>& existing, TableFacts facts,
                 IfExists if_exists) {
  entry.existing = existing;
  facts.exists = existing.has_value();
  facts.is_table = !existing || !existing->kind;
  // A live table may draw on a sequence, so a swap keeps that.
  if (if_exists == IfExists::kSwap && entry.source.kind) if_exists = IfExists::kAppend;
  entry.action = DecideTable(entry.changes, facts, if_exists);
  entry.ownership = entry.CreatesTable() ? Ownership::kCreated
                    : existing           ? Ownership::kExisting
                                         : Ownership::kSkipped;
  // This happens when a table is restored beside the live one, whose triggers must stay.
  if (existing && !EqualsIgnoringCase(existing->table, entry.destination.table))
    entry.obstacle = OmitForTakenName(entry.destination, existing->table, if_exists);
}

std::vector<Omission> ResolveEntries(Outline& outline, std::span<ScriptEntry* const> entries,
                                     const std::function<void(ScriptEntry&)>& decide) {
  Refusals refusals;
  std::vector<Omission> losses;
  for (ScriptEntry* entry : entries) {
    if (!entry->selected) continue;
    if (!entry->action) decide(*entry);
    const ScriptEntry* table = outline.TableOf(*entry);
    const bool lacks_table =
        table != nullptr && table->action && table->ownership == Ownership::kSkipped;
    if (!lacks_table && entry->obstacle && entry->changes.defines) {
      losses.push_back(*std::exchange(entry->obstacle, std::nullopt));
      entry->left_out = true;
    }
    if (lacks_table || entry->left_out || (entry->obstacle && !entry->changes.fills)) entry->Skip();
    refusals.Add(entry->action.value_or(TableAction::kResume), entry->destination.Display());
    if (entry->ownership != Ownership::kSkipped)
      std::ranges::move(std::exchange(entry->losses, {}), std::back_inserter(losses));
  }
  refusals.ThrowIfAny();
  for (const ScriptEntry* entry : entries) {
    if (entry->ownership == Ownership::kCreated && entry->error_if_created)
      throw Error(*entry->error_if_created);
    if (entry->ownership == Ownership::kExisting && entry->error_if_existing)
      throw Error(*entry->error_if_existing);
  }
  return losses;
}

// A table that was there may have triggers, and rows that a duplicate is meant to meet.
bool MayRunAhead(const Outline& outline, const ScriptEntry& table) {
  return table.ownership == Ownership::kCreated && !table.source.kind && table.in_any_order &&
         table.countable && !outline.fires_triggers();
}

bool MayDeferIndexes(const Outline& outline, const ScriptEntry& table) {
  return MayRunAhead(outline, table) && !table.changes.alters && !outline.names_indexes() &&
         !(outline.IsLinked(table) && outline.alters_linked()) &&
         table.size.rows >= kLeastRowsToDefer;
}

bool HasLostItsObjects(const Outline& outline,
                       const std::function<bool(const ScriptEntry&)>& exists) {
  const auto is_made = [](const ScriptEntry& entry) { return entry.selected && entry.created; };
  return std::ranges::any_of(outline.entries(), is_made) &&
         std::ranges::none_of(outline.entries(), [&](const ScriptEntry& entry) {
           return entry.selected && (!entry.source.kind || (is_made(entry) && exists(entry)));
         });
}

Resumption DecideResume(Outline& outline, const ResumeFacts& facts, IfExists if_exists) {
  if (facts.file == nullptr || facts.file->stage == TableStage::kCreating) {
    for (ScriptEntry& entry : outline.entries()) SkipIfImportedElsewhere(entry, facts, if_exists);
    return Resumption::kBegin;
  }
  const StoredTable& file = *facts.file;
  if (file.stage == TableStage::kDone && HasLostItsObjects(outline, facts.exists))
    return Resumption::kStartOver;
  std::vector<std::string> gone;
  int64_t there = 0;
  for (ScriptEntry& entry : outline.entries()) {
    entry.ownership = static_cast<Ownership>(file.PositionOf(kFirstOwnershipSlot + entry.index));
    const ScriptEntry* table = outline.TableOf(entry);
    if (table != nullptr && table->action) entry.ownership = Ownership::kSkipped;
    if (!entry.EndsAsTable() || SkipIfImportedElsewhere(entry, facts, if_exists)) continue;
    const StoredTable* own = facts.checkpoint_of(entry);
    const bool is_due = entry.ownership == Ownership::kExisting ||
                        PositionAfter(entry.created_at) <= file.PositionOf(kPositionSlot);
    if (own == nullptr || own->PositionOf(kOwnerSlot) != facts.owner ||
        (is_due && !facts.exists(entry))) {
      gone.push_back(entry.destination.Display());
    } else if (is_due) {
      ++there;
    }
  }
  if (!gone.empty() && there == 0) return Resumption::kStartOver;
  const bool is_other_reading =
      file.stage == TableStage::kLoading && file.PositionOf(kStepsSlot) != facts.steps;
  if (gone.empty() && !is_other_reading) return Resumption::kResume;
  throw Error(Reason::kTableMissing,
              "since this file's import began, {}; import those tables alone with a filter, or "
              "all of it again with a new run ID and ifExists Replace",
              gone.empty() ? "the server's version has changed which of its statements count"
                           : "someone has dropped or replaced " + ListSome(gone));
}

void DecideStartOver(Outline& outline,
                     const std::function<std::optional<SchemaObject>(const ScriptEntry&)>& find,
                     IfExists if_exists) {
  for (ScriptEntry& entry : outline.entries()) {
    entry.existing = find(entry);
    entry.action = TableAction::kResume;
    if (entry.ownership == Ownership::kCreated)
      entry.action = entry.existing ? TableAction::kReplace : TableAction::kCreate;
    if (entry.ownership != Ownership::kExisting || !entry.EndsAsTable()) continue;
    if (if_exists == IfExists::kAppend || (entry.changes.alters && !entry.changes.defines)) {
      throw Error(
          Reason::kRowsDiffer,
          "the server restarted while this file was loaded, so its tables without transactions may "
          "have lost or damaged rows, and what "
          "it did to {} cannot be done again; restore those tables, and import with a new run ID",
          entry.destination.Display());
    }
    if (entry.changes.fills) entry.action = TableAction::kTruncate;
  }
}

}  // namespace headroom
