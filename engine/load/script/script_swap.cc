#include "engine/load/script/script_swap.h"

#include <algorithm>

#include "engine/load/script/script_target.h"

namespace headroom {

void ScriptSwap::Note(const Script& script) {
  const Statement& statement = script.statement();
  if (statement.verb != Verb::kCreate || !FollowsExchange(statement.objects[0].kind)) return;
  const ScriptEntry& entry = *outline_.Find(statement.objects[0]);
  if (!entry.selected) return;
  DumpedObject dumped{.object = entry.source.AsObject(), .create = Join(statement.tokens)};
  if (!script.settings().IsUtf8() && !IsAscii(dumped.create)) {
    throw Error(Reason::kUnsupportedDump,
                "a swap takes {} only in UTF-8, and it is in {}; use ifExists Replace",
                entry.source.Display(), script.settings().charset());
  }
  for (const auto& [name, value] : script.settings().values()) {
    if (name == kSqlMode || name == kTimeZone || name == kCollation) dumped.settings[name] = value;
  }
  if (script.settings().charset() != "utf8mb4")
    dumped.settings[kObjectCharset] = script.settings().charset();
  outline_.Charge(std::ssize(dumped.create));
  dumped_[entry.index] = std::move(dumped);
}

void ScriptSwap::Inspect(const ImportRun& run, bool finished) {
  std::vector<Swap::Candidate> candidates;
  std::vector<const ScriptEntry*> objects;
  for (ScriptEntry& entry : outline_.entries()) {
    if (entry.created && dumped_.contains(entry.index)) objects.push_back(&entry);
    if (!entry.selected || entry.source.kind) continue;
    if (entry.created) candidates.push_back({&entry, entry.source.name, {entry.size.rows}});
    if (entry.changes.defines) continue;
    throw Error(
        Reason::kInvalidSpec,
        "ifExists Swap needs each table's definition, and the file has none for {}; use Truncate",
        entry.source.Display());
  }
  swap_.emplace(attempt_, link_, run, std::move(candidates), finished);
  for (ScriptEntry& entry : outline_.entries()) {
    if (!entry.source.kind && !swap_->Takes(entry)) entry.Skip();
  }
  swap_->NameChecks();
  // A table's triggers run in the order of their creation.
  std::ranges::sort(objects, {}, [](const ScriptEntry* entry) {
    return std::pair(entry->source.kind, entry->created_at);
  });
  std::vector<const DumpedObject*> selected(objects.size());
  std::ranges::transform(objects, selected.begin(),
                         [&](const ScriptEntry* entry) { return &dumped_.at(entry->index); });
  objects_.emplace(attempt_, link_, run, outline_.renamer(), selected, Content::kAll,
                   swap_->Leaving());
}

std::vector<const TableRecord*> ScriptSwap::Check(Loader& loader) {
  Accept(attempt_, objects_->Check(loader), /*leaves_nothing=*/false);
  for (ScriptEntry& entry : outline_.entries())
    entry.left_out = NeedsRows() && entry.ownership == Ownership::kSkipped;
  swap_->Check();
  return objects_->Records();
}

std::string ScriptSwap::Run(Loader& loader) {
  loader.Retrying("the views and other objects", [&] { objects_->Begin(loader); });
  swap_->Run(loader, *objects_);
  loader.Retrying("the views and other objects",
                  [&] { objects_->Create(loader, ObjectPhase::kAfterRows); });
  objects_->Finish();
  return swap_->Finish();
}

}  // namespace headroom
