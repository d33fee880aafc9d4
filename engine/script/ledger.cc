#include "engine/script/ledger.h"

#include "engine/import/table_lock.h"

namespace headroom {
namespace {

// Of a table's checkpoint: which selection of the file's has it. Negative, so that it is
// not counted as rows.
constexpr size_t kOwnerSlot = 1;

// Two imports of a file are the same if they put the same things in the same places.
std::string SelectionOf(Outline& outline) {
  Checksum checksum;
  for (const Entry& entry : outline.entries())
    checksum.Add(entry.selected ? entry.destination.name.Quoted() : " ");
  return checksum.Hex();
}

}  // namespace

int64_t NumberFrom(std::string_view text) {
  return std::stoll(Checksum::Of(text).substr(0, 15), nullptr, 16);
}

Ledger::Ledger(JobContext& context, Outline& outline, ImportRun run, int64_t steps)
    : context_(context),
      outline_(outline),
      run_(std::move(run)),
      steps_(steps),
      checkpoint_(run_, source_, {"", "script " + SelectionOf(outline)}),
      owner_(-NumberFrom(checkpoint_.id())) {}

TableCheckpoint Ledger::CheckpointOf(const Entry& entry) {
  source_.name = entry.source.name;
  return {run_, source_, entry.destination.name};
}

// As with a folder, a table that the run has imported under another filter is done.
bool Ledger::PassIfOthers(Entry& entry, Target& target) {
  const auto found =
      entry.selected && !entry.source.kind ? stored_.find(CheckpointOf(entry).id()) : stored_.end();
  if (found == stored_.end() || found->second.positions[kOwnerSlot] == owner_ ||
      !target.Find(entry.destination)) {
    return false;
  }
  if (found->second.stage == TableStage::kDone) {
    entry.action = TableAction::kResume;
    entry.fate = Fate::kSkip;
    return true;
  }
  if (context_.request().import.if_exists != IfExists::kAppend) return false;
  throw Error(Reason::kTableExists,
              "an unfinished import of this file, with another filter, has rows in {}; finish that "
              "one first",
              entry.destination.Display());
}

bool Ledger::Recall(Target& target) {
  // In this order, whatever the position counts as created is among the target's tables.
  stored_ = ReadRun(context_.control(), run_);
  target.Forget();
  const auto found = stored_.find(checkpoint_.id());
  if (found == stored_.end() || found->second.stage == TableStage::kCreating ||
      context_.request().restart) {
    for (Entry& entry : outline_.entries()) {
      if (!context_.request().restart) PassIfOthers(entry, target);
    }
    return false;
  }
  std::map<size_t, int64_t>& slots = found->second.positions;
  std::vector<std::string> gone;
  int64_t there = 0;
  for (Entry& entry : outline_.entries()) {
    entry.fate = static_cast<Fate>(slots[kFirstFateSlot + entry.index]);
    const Entry* table = outline_.TableOf(entry);
    if (table != nullptr && table->action) entry.fate = Fate::kSkip;
    if (!entry.EndsAsTable() || PassIfOthers(entry, target)) continue;
    const auto own = stored_.find(CheckpointOf(entry).id());
    const bool is_due = entry.fate == Fate::kKeep || 2 * entry.created_at <= slots[kPositionSlot];
    if (own == stored_.end() || own->second.positions[kOwnerSlot] != owner_ ||
        (is_due && !target.Find(entry.destination))) {
      gone.push_back(entry.destination.Display());
    } else if (is_due) {
      ++there;
    }
  }
  if (!gone.empty() && there == 0) {
    context_.request().restart = true;
    return false;
  }
  const bool is_other_reading =
      found->second.stage == TableStage::kLoading && slots[kStepsSlot] != steps_;
  if (!gone.empty() || is_other_reading) {
    throw Error(Reason::kTableMissing,
                "since this file's import began, {}; import those tables alone with a filter, or "
                "all of it again with a new run ID and ifExists Replace",
                gone.empty() ? "the server's version has changed which of its statements count"
                             : "someone has dropped or replaced " + ListSome(gone));
  }
  stage_ = found->second.stage;
  return true;
}

void Ledger::Begin(ImportWorker& worker, Target& target) {
  Connection& connection = worker.connection();
  WithTableLock(context_, worker, checkpoint_, [&] {
    if (!context_.request().restart && checkpoint_.ReadStage(connection) > TableStage::kCreating)
      throw Error(Reason::kSourceChanged, "another attempt began this import first");
    checkpoint_.Begin(connection, /*keeps_rows=*/true);
    std::vector<int64_t> slots = {0, 0, steps_};
    for (const Entry& entry : outline_.entries()) {
      slots.push_back(static_cast<int64_t>(entry.fate));
      if (!entry.EndsAsTable()) continue;
      const TableCheckpoint table = CheckpointOf(entry);
      table.Begin(connection, entry.fate == Fate::kKeep && entry.action != TableAction::kTruncate);
      table.BeginLoading(connection, {0, owner_});
    }
    target.Clear(connection);
    checkpoint_.BeginLoading(connection, slots);
  });
  context_.request().restart = false;
  stored_.clear();
  stage_ = TableStage::kLoading;
}

std::vector<const TableCheckpoint*> Ledger::Unfinished() {
  std::vector<const TableCheckpoint*> tables;
  for (const Entry& entry : outline_.entries()) {
    if (!entry.EndsAsTable()) continue;
    TableCheckpoint table = CheckpointOf(entry);
    const auto found = stored_.find(table.id());
    if (found == stored_.end() || found->second.stage != TableStage::kDone)
      tables.push_back(&unfinished_.emplace_back(std::move(table)));
  }
  return tables;
}

void Ledger::Advance(TableStage stage) {
  for (const Entry& entry : outline_.entries()) {
    if (stage == TableStage::kAnalyzing && entry.EndsAsTable() && entry.size.rows > 0)
      CheckpointOf(entry).SetPosition(context_.control(), 0, entry.size.rows);
  }
  AdvanceStages(context_.control(), {&checkpoint_}, stage);
  stage_ = stage;
}

}  // namespace headroom
