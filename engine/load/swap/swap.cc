#include "engine/load/swap/swap.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/load/checkpoint/table_lock.h"
#include "engine/load/swap/old_tables.h"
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

// The swap's own checkpoint is at the first of these while the RENAME may be running.
constexpr TableStage kExchanging = TableStage::kLoading;
constexpr TableStage kExchanged = TableStage::kAnalyzing;

std::string HashOfNames(const std::vector<Swap::Candidate>& candidates) {
  std::set<std::string> names;
  for (const Swap::Candidate& each : candidates)
    names.insert(each.record->destination.name.Quoted());
  return Checksum::Of(fmt::format("{}", fmt::join(names, " ")));
}

}  // namespace

Swap::Swap(Attempt& attempt, ServerLink& link, const ImportRun& run,
           std::vector<Candidate> candidates, bool finished)
    : attempt_(attempt),
      link_(link),
      run_(run),
      options_(attempt.request().import),
      checkpoint_(run, {}, {"", std::string(kSwapMark) + HashOfNames(candidates)}),
      restarts_(attempt.retry_state().restart),
      keeps_old_(options_.keep_old) {
  for (Candidate& each : candidates) {
    tables_.push_back({each.record, std::move(each.source), std::move(each.positions),
                       NameApart(each.record->destination.name, SuffixOfOld(run))});
  }
  const std::map<std::string, StoredTable> stored = ReadRun(link.control(), run);
  exchanged_ = !restarts_ && TryResume(stored);
  DisposeOfAbandoned(attempt, link, Names(), exchanged_ ? checkpoint_.id() : "");
  if (exchanged_) return;
  ExistingTables existing(link.control());
  for (SwappedTable& table : tables_) table.has_old = existing.Find(table.name()).has_value();
  if (restarts_) return;
  std::erase_if(tables_, [&](const SwappedTable& table) {
    const auto live = stored.find(LiveCheckpoint(table).id());
    return table.has_old &&
           (finished || (live != stored.end() && live->second.stage == TableStage::kDone));
  });
}

std::vector<TableName> Swap::Names() const {
  std::vector<TableName> names(tables_.size());
  std::ranges::transform(tables_, names.begin(), &SwappedTable::name);
  return names;
}

// Returns whether an earlier attempt has exchanged tables that no other import has had since. A
// killed attempt's claim lasts until its RENAME has ended, except where DDL runs in the background.
bool Swap::TryResume(const std::map<std::string, StoredTable>& stored) {
  const auto own = stored.find(checkpoint_.id());
  if (own == stored.end() || own->second.stage < kExchanging) return false;
  const bool may_be_running = own->second.stage == kExchanging;
  Connection& connection = link_.control();
  std::vector<SwappedTable> moved;
  for (const SwappedTable& table : tables_) {
    if (!stored.contains(TableCheckpoint(run_, table.source, table.shadow()).id())) continue;
    if (!stored.contains(LiveCheckpoint(table).id())) return false;
    moved.push_back(table);
    for (const TableName& name : {table.name(), table.shadow(), table.old}) {
      AwaitDdl(attempt_, link_, connection, name);
    }
  }
  ExistingTables existing(connection);
  for (SwappedTable& table : moved) {
    table.has_old = existing.Find(table.old).has_value();
    if (existing.Find(table.shadow()) || !existing.Find(table.name())) return false;
  }
  if (moved.empty() || (may_be_running && std::ranges::count_if(moved, &SwappedTable::has_old) !=
                                              -own->second.PositionOf(kOldCountSlot)))
    return false;
  keeps_old_ = keeps_old_ || own->second.PositionOf(kKeepsOldSlot) != 0;
  tables_ = std::move(moved);
  return true;
}

void Swap::Begin() {
  if (exchanged_) return;
  checkpoint_.Remove(link_.control());
  for (const SwappedTable& table : tables_) {
    if (restarts_) LiveCheckpoint(table).Remove(link_.control());
  }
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
    databases.insert(table.name().database);
    own.insert({name_case.Fold(table.name()), name_case.Fold(table.shadow())});
  }
  std::vector<std::string> children;
  for (const auto& [child, keys] : ListForeignKeys(link_.control(), databases)) {
    if (own.contains(name_case.Fold(child))) continue;
    for (const ForeignKey& key : keys) {
      if (!own.contains(name_case.Fold(key.parent))) continue;
      if (child.table.starts_with(kShadowPrefix)) {
        stray_keys_.emplace_back(child, key.name);
      } else if (MayExist(link_.control(), key.parent)) {
        children.push_back(fmt::format("{} to {}", child.Display(), key.parent.Display()));
      }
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
      move(name, NameApart(name, "_undone"));
      if (table.has_old) move(table.old, name);
    } else {
      if (table.has_old) move(name, table.old);
      move(table.shadow(), name);
    }
  }
  return fmt::format("RENAME TABLE {}", fmt::join(moves, ", "));
}

void Swap::LinkShadows() { AddShadowForeignKeys(attempt_, link_, tables_); }

// Views come before the rest, since an old one may not suit the new tables.
void Swap::Run(Loader& loader, ObjectImports& objects) {
  if (tables_.empty()) return;
  attempt_.tracker().SetStage("Swapping");
  loader.Retrying("the exchange", [&] { Exchange(loader, objects); });
  loader.Retrying("the exchanged tables", [&] {
    AdvanceStages(link_.control(), {&checkpoint_}, kExchanged);
    objects.Create(loader, ObjectPhase::kAfterExchange);
    TidyUp(loader, objects);
  });
}

// The live tables' checkpoints go first, since the RENAME makes them false. It goes over the
// session that holds the claim.
void Swap::Exchange(Loader& loader, ObjectImports& objects) {
  if (exchanged_) return;
  objects.Create(loader, ObjectPhase::kBeforeExchange);
  for (const SwappedTable& table : tables_)
    AddStandIns(attempt_, link_, table, objects.TriggersOn(loader, table.name()));
  for (; !stray_keys_.empty(); stray_keys_.pop_back())
    DropForeignKey(attempt_, link_, stray_keys_.back().first, stray_keys_.back().second);
  AddShadowForeignKeys(attempt_, link_, tables_);
  Connection& connection = link_.control();
  for (const SwappedTable& table : tables_)
    LiveCheckpoint(table).Begin(connection, /*keeps_rows=*/false);
  checkpoint_.Begin(connection, /*keeps_rows=*/true);
  checkpoint_.BeginLoading(
      connection, {-std::ranges::count_if(tables_, &SwappedTable::has_old), keeps_old_ ? -1 : 0});
  RunGently(attempt_, link_, connection, [&] {
    ExecuteIn(connection, link_.dialect(), tables_.front().name().database,
              RenameStatement(/*goes_back=*/false));
  });
  exchanged_ = true;
}

void Swap::TidyUp(Loader& loader, const ObjectImports& objects) {
  DisposeOfOld(attempt_, link_, run_, Names(), keeps_old_);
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
    LiveCheckpoint(table).SetDone(connection, table.positions);
  checkpoint_.Remove(connection);
  for (const SwappedTable& table : tables_)
    TableCheckpoint(run_, table.source, table.shadow()).Remove(connection);
  if (!keeps_old_ || std::ranges::none_of(tables_, &SwappedTable::has_old)) return "";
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
