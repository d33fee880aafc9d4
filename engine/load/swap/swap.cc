#include "engine/load/swap/swap.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/load/checkpoint/table_lock.h"
#include "engine/load/plan/derived_names.h"
#include "engine/load/swap/swap_constraints.h"
#include "engine/load/swap/swap_triggers.h"
#include "engine/load/target/existing_tables.h"
#include "engine/load/target/gentle_ddl.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/keys.h"
#include "engine/sql/dialect/in_database.h"

namespace headroom {
namespace {

// The swap's own checkpoint is at the first of these while the RENAME may be running, and its one
// position is then minus the number of old tables.
constexpr TableStage kExchanging = TableStage::kLoading;
constexpr TableStage kExchanged = TableStage::kAnalyzing;

// An old table's name leaves room for those that the server generates from it.
constexpr size_t kLongestOldName = 52;

std::string HashOfNames(const std::vector<Swap::Candidate>& candidates) {
  std::set<std::string> names;
  for (const Swap::Candidate& each : candidates)
    names.insert(each.record->destination.name.Quoted());
  return Checksum::Of(fmt::format("{}", fmt::join(names, " ")));
}

std::string SuffixOfOld(const ImportRun& run) {
  return "_old_" + Checksum::Of(run.fingerprint + run.run_id).substr(0, 6);
}

}  // namespace

Swap::Swap(Attempt& attempt, ServerLink& link, const ImportRun& run,
           std::vector<Candidate> candidates, bool finished)
    : attempt_(attempt),
      link_(link),
      run_(run),
      options_(attempt.request().import),
      checkpoint_(run, {}, {"", "swap " + HashOfNames(candidates)}) {
  const std::map<std::string, StoredTable> stored = ReadRun(link.control(), run);
  for (Candidate& each : candidates) {
    const TableName& name = each.record->destination.name;
    tables_.push_back({each.record,
                       std::move(each.source),
                       std::move(each.positions),
                       {name.database, Suffixed(name.table, SuffixOfOld(run), kLongestOldName)}});
  }
  const auto stage_of = [&](const SwappedTable& table,
                            const TableName& name) -> std::optional<TableStage> {
    const auto found = stored.find(TableCheckpoint(run, table.source, name).id());
    return found == stored.end() ? std::nullopt : std::optional(found->second.stage);
  };
  const auto own = stored.find(checkpoint_.id());
  if (own != stored.end() && own->second.stage >= kExchanging) {
    std::vector<SwappedTable> all = tables_;
    std::erase_if(tables_,
                  [&](const SwappedTable& table) { return !stage_of(table, table.shadow()); });
    exchanged_ = FindExchanged(own->second);
    if (exchanged_) return;
    tables_ = std::move(all);
  }
  ExistingTables existing(link.control());
  for (SwappedTable& table : tables_) table.has_old = existing.Find(table.name()).has_value();
  if (attempt.retry_state().restart) return;
  std::erase_if(tables_, [&](const SwappedTable& table) {
    return table.has_old && (finished || stage_of(table, table.name()) == TableStage::kDone);
  });
}

// A killed attempt's claim lasts until its RENAME has ended, except on a server that runs DDL in
// the background.
bool Swap::FindExchanged(const StoredTable& stored) {
  Connection& connection = link_.control();
  for (const SwappedTable& table : tables_) {
    if (stored.stage != kExchanging) break;
    for (const TableName& name : {table.name(), table.shadow(), table.old})
      AwaitDdl(attempt_, link_, connection, name);
  }
  ExistingTables existing(connection);
  bool have_moved = true;
  for (SwappedTable& table : tables_) {
    table.has_old = existing.Find(table.old).has_value();
    have_moved = have_moved && !existing.Find(table.shadow()) && existing.Find(table.name());
  }
  return stored.stage >= kExchanged ||
         (have_moved &&
          std::ranges::count_if(tables_, &SwappedTable::has_old) == -stored.PositionOf(0));
}

bool Swap::Takes(const TableRecord& record) const {
  return std::ranges::find(tables_, &record, &SwappedTable::record) != tables_.end();
}

std::set<TableName> Swap::Leaving() const {
  std::set<TableName> names;
  for (const SwappedTable& table : tables_) names.insert({table.name(), table.old});
  return names;
}

void Swap::NameChecks() {
  if (!exchanged_) NameShadowChecks(link_, tables_);
}

void Swap::Check() {
  if (exchanged_) return;
  std::erase_if(tables_, [](const SwappedTable& table) { return table.record->left_out; });
  if (!link_.traits().swaps_tables) {
    throw Error(Reason::kUnsupportedServer,
                "nothing was changed, because this release of {} cannot exchange tables in one "
                "step; upgrade it, or use ifExists Replace",
                link_.dialect().name());
  }
  for (const SwappedTable& table : tables_) {
    if (!table.has_old || !MayExist(link_.control(), table.old)) continue;
    throw Error(Reason::kTableExists,
                "nothing was changed, because {} is where the swap would move {}; drop or rename "
                "it, or use another run ID",
                table.old.Display(), table.name().Display());
  }
  RequireNoOutsideChildren();
  NoteDisk();
}

// Their foreign keys would follow the old table.
void Swap::RequireNoOutsideChildren() {
  const NameCase name_case(link_.control());
  std::set<std::string> databases;
  std::set<TableName> own;
  for (const SwappedTable& table : tables_) {
    if (table.has_old) databases.insert(table.name().database);
    own.insert(name_case.Fold(table.name()));
  }
  std::vector<std::string> children;
  for (const auto& [child, keys] : ListForeignKeys(link_.control(), databases)) {
    if (own.contains(name_case.Fold(child)) || child.table.starts_with(kShadowPrefix)) continue;
    for (const ForeignKey& key : keys) {
      if (own.contains(name_case.Fold(key.parent)))
        children.push_back(fmt::format("{} to {}", child.Display(), key.parent.Display()));
    }
  }
  if (children.empty()) return;
  throw Error(Reason::kUnsupportedSchema,
              "nothing was changed, because these foreign keys of tables outside the swap would "
              "stay with the old tables: {}; "
              "swap those tables too, or use ifExists Replace",
              ListSome(children, 10));
}

// Pages are not full, and indexes come on top.
void Swap::NoteDisk() {
  Bytes rows = 0;
  for (const SwappedTable& table : tables_) rows += table.record->size.bytes;
  constexpr Bytes kEmptyTable = 128 * kKiB;
  attempt_.tracker().Note(fmt::format(
      "The swap needs about {} of free disk on the server for {} of rows{}. The old tables keep "
      "theirs {}.",
      FormatSize(2 * rows + std::ssize(tables_) * kEmptyTable), FormatSize(rows),
      link_.traits().topology.logs ? ", and as much as the rows again for the binary log" : "",
      options_.keep_old ? "until you drop them" : "until the exchange"));
}

std::string Swap::RenameStatement(bool goes_back) const {
  std::vector<std::string> moves;
  const auto move = [&](const TableName& from, const TableName& to) {
    moves.push_back(from.Quoted() + " TO " + to.Quoted());
  };
  for (const SwappedTable& table : tables_) {
    const TableName& name = table.name();
    if (goes_back) {
      move(name, {name.database, Suffixed(name.table, "_undone", kLongestOldName)});
      if (table.has_old) move(table.old, name);
    } else {
      if (table.has_old) move(name, table.old);
      move(table.shadow(), name);
    }
  }
  return fmt::format("RENAME TABLE {}", fmt::join(moves, ", "));
}

// The RENAME goes over the session that holds the claim.
void Swap::Exchange(Loader& loader, ObjectImports& objects) {
  if (exchanged_ || tables_.empty()) return;
  attempt_.tracker().SetStage("Swapping");
  objects.Create(loader, ObjectPhase::kBeforeExchange);
  for (const SwappedTable& table : tables_) {
    AddStandIns(attempt_, link_, table, objects.TriggersOn(loader, table.name()));
  }
  AddShadowForeignKeys(attempt_, link_, tables_);
  Connection& connection = link_.control();
  checkpoint_.Begin(connection, /*keeps_rows=*/true);
  checkpoint_.BeginLoading(connection, {-std::ranges::count_if(tables_, &SwappedTable::has_old)});
  RunGently(attempt_, link_, connection, [&] {
    ExecuteIn(connection, link_.dialect(), tables_.front().name().database,
              RenameStatement(/*goes_back=*/false));
  });
  exchanged_ = true;
}

void Swap::TidyUp(Loader& loader, const ObjectImports& objects) {
  if (!exchanged_) return;
  attempt_.tracker().SetStage("Swapping");
  Connection& connection = link_.control();
  AdvanceStages(connection, {&checkpoint_}, kExchanged);
  const std::string suffix = SuffixOfOld(run_);
  SetOldForeignKeysApart(attempt_, link_, tables_, suffix);
  for (const SwappedTable& table : tables_) {
    if (!table.has_old) continue;
    if (options_.keep_old) {
      RenameOldTriggers(attempt_, link_, table, suffix);
      continue;
    }
    RunGently(attempt_, link_, connection, [&] {
      ExecuteIn(connection, link_.dialect(), table.old.database,
                "DROP TABLE IF EXISTS " + table.old.Quoted());
    });
  }
  for (const SwappedTable& table : tables_) {
    RestoreConstraintNames(attempt_, link_, table);
    ReplaceStandIns(attempt_, link_, table, objects.TriggersOn(loader, table.name()));
  }
}

// In this order, an attempt that follows a kill finds either the swap or its result.
std::string Swap::Finish() {
  if (!exchanged_) return "";
  Connection& connection = link_.control();
  for (const SwappedTable& table : tables_)
    TableCheckpoint(run_, table.source, table.name()).SetDone(connection, table.positions);
  checkpoint_.Remove(connection);
  for (const SwappedTable& table : tables_)
    TableCheckpoint(run_, table.source, table.shadow()).Remove(connection);
  if (!options_.keep_old || std::ranges::none_of(tables_, &SwappedTable::has_old)) return "";
  for (const SwappedTable& table : tables_) {
    if (table.has_old)
      attempt_.tracker().AddResult(
          {table.name().Display(), "Swapped", "the old table is " + table.old.Display()});
  }
  constexpr size_t kLongestInStatus = 1600;
  const std::string back = RenameStatement(/*goes_back=*/true);
  spdlog::info("To go back to the old tables, run: {}", back);
  return fmt::format(
      "The old tables are kept, under names that end in {}. To go back, run{}", SuffixOfOld(run_),
      back.size() > kLongestInStatus ? " the RENAME TABLE in the job's log" : ": " + back);
}

}  // namespace headroom
