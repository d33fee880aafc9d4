#include "engine/load/script/script_checkpoint.h"

#include <algorithm>
#include <set>

#include "engine/load/checkpoint/table_lock.h"

namespace headroom {
namespace {

// Two imports of a file are the same if they put the same objects in the same places.
std::string SelectionOf(Outline& outline) {
  Checksum checksum;
  for (const ScriptEntry& entry : outline.entries())
    checksum.Add(entry.selected ? entry.destination.name.Quoted() : " ");
  return checksum.Hex();
}

}  // namespace

int64_t SlotHash(std::string_view text) {
  return std::stoll(Checksum::Of(text).substr(0, 15), nullptr, 16);
}

ScriptCheckpoint::ScriptCheckpoint(Attempt& attempt, ServerLink& link, Outline& outline,
                                   ImportRun run, int64_t steps)
    : attempt_(attempt),
      link_(link),
      outline_(outline),
      run_(std::move(run)),
      steps_(steps),
      checkpoint_(run_, {}, {"", "script " + SelectionOf(outline)}),
      owner_(-SlotHash(checkpoint_.id())) {}

TableCheckpoint ScriptCheckpoint::CheckpointOf(const ScriptEntry& entry) const {
  return {run_, entry.source.name, entry.load_name};
}

const StoredTable* ScriptCheckpoint::Find(const TableCheckpoint& checkpoint) const {
  const auto found = stored_.find(checkpoint.id());
  return found == stored_.end() ? nullptr : &found->second;
}

bool ScriptCheckpoint::TryResume(ScriptTarget& target) {
  // In this order, whatever the position counts as created is among the target's tables.
  stored_ = ReadRun(link_.control(), run_);
  target.ClearCache();
  bool& restart = attempt_.retry_state().restart;
  if (restart) return false;
  const ResumeFacts facts{
      .file = Find(checkpoint_),
      .checkpoint_of = [&](const ScriptEntry& entry) { return Find(CheckpointOf(entry)); },
      .exists = [&](const ScriptEntry& entry) { return target.Find(entry.Loaded()).has_value(); },
      .owner = owner_,
      .steps = steps_};
  const Resumption resumption = DecideResume(outline_, facts, attempt_.request().import.if_exists);
  restart = resumption == Resumption::kStartOver;
  if (resumption != Resumption::kResume) return false;
  stage_ = facts.file->stage;
  if (stage_ != TableStage::kLoading || !MayHaveCrashedTables(target)) return true;
  attempt_.tracker().Note(
      "The server restarted, and may have damaged the tables that have no transactions, so the "
      "file is loaded from its start.");
  DecideStartOver(
      outline_, [&](const ScriptEntry& entry) { return target.Find(entry.Loaded()); },
      attempt_.request().import.if_exists);
  stage_ = TableStage::kCreating;
  restart = true;
  return true;
}

// After a crash, neither the rows of such a table nor its count of them can be trusted.
bool ScriptCheckpoint::MayHaveCrashedTables(ScriptTarget& target) const {
  const auto is_at_risk = [&](const ScriptEntry& entry) {
    return entry.EndsAsTable() && entry.changes.fills && !target.IsTransactional(entry.load_name);
  };
  if (std::ranges::none_of(outline_.entries(), is_at_risk)) return false;
  Connection& connection = link_.control();
  const int64_t uptime = connection.Integer("SHOW GLOBAL STATUS LIKE 'Uptime'");
  return connection.Integer(
             fmt::format("SELECT TIMESTAMPDIFF(SECOND, updated_at, NOW()) FROM {} WHERE id = '{}'",
                         run_.TablesTable().Quoted(), checkpoint_.id())) >= uptime;
}

void ScriptCheckpoint::Begin(Loader& loader, ScriptTarget& target) {
  Connection& connection = loader.connection();
  WithTableLock(attempt_, link_, loader, checkpoint_, [&] {
    if (!attempt_.retry_state().restart &&
        checkpoint_.ReadStage(connection) > TableStage::kCreating)
      throw Error(Reason::kSourceChanged, "another attempt began this import first");
    checkpoint_.Begin(connection, /*keeps_rows=*/true);
    std::vector<int64_t> slots = {0, 0, steps_};
    std::vector<std::pair<TableCheckpoint, std::vector<int64_t>>> tables;
    std::vector<bool> keeps_rows;
    for (const ScriptEntry& entry : outline_.entries()) {
      slots.push_back(static_cast<int64_t>(entry.ownership));
      if (!entry.EndsAsTable()) continue;
      tables.push_back({CheckpointOf(entry), {0, owner_}});
      keeps_rows.push_back(entry.ownership == Ownership::kExisting &&
                           entry.action != TableAction::kTruncate);
    }
    std::vector<const TableCheckpoint*> all(tables.size());
    std::ranges::transform(tables, all.begin(), [](const auto& table) { return &table.first; });
    const std::vector<const TableCheckpoint*> unknown = BeginNew(connection, all);
    const std::set<const TableCheckpoint*> begun(unknown.begin(), unknown.end());
    for (size_t i = 0; i < all.size(); ++i) {
      if (!begun.contains(all[i])) all[i]->Begin(connection, keeps_rows[i]);
    }
    BeginLoading(connection, tables);
    target.Clear(connection);
    checkpoint_.BeginLoading(connection, slots);
  });
  attempt_.retry_state().restart = false;
  stored_.clear();
  stage_ = TableStage::kLoading;
}

std::vector<LoadedTable> ScriptCheckpoint::Tables(bool unfinished_only) {
  std::vector<LoadedTable> tables;
  for (const ScriptEntry& entry : outline_.entries()) {
    if (!entry.EndsAsTable()) continue;
    TableCheckpoint table = CheckpointOf(entry);
    const StoredTable* stored = Find(table);
    if (!unfinished_only || stored == nullptr || stored->stage != TableStage::kDone)
      tables.push_back({&entry, &handed_out_.emplace_back(std::move(table))});
  }
  return tables;
}

void ScriptCheckpoint::Advance(TableStage stage) {
  if (stage == TableStage::kAnalyzing) {
    link_.control().Execute("BEGIN");
    for (const ScriptEntry& entry : outline_.entries()) {
      if (entry.EndsAsTable() && entry.size.rows > 0)
        CheckpointOf(entry).SetPosition(link_.control(), 0, entry.size.rows);
    }
    link_.control().Execute("COMMIT");
  }
  AdvanceStages(link_.control(), {&checkpoint_}, stage);
  stage_ = stage;
}

}  // namespace headroom
