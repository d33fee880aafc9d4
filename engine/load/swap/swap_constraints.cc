#include "engine/load/swap/swap_constraints.h"

#include <re2/re2.h>

#include <algorithm>

#include "engine/load/plan/definitions/derived_names.h"
#include "engine/load/target/gentle_ddl.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/keys.h"
#include "engine/sql/dialect/in_database.h"
#include "engine/sql/server.h"

namespace headroom {
namespace {

// Adding a CHECK copies or scans the table while its writers wait.
constexpr Bytes kLargestToCheckAgain = 8 * kMiB;
constexpr int kMostCheckNames = 100;

std::string CheckName(const std::string& name, int number) {
  return number == 0 ? name : Suffixed(name, fmt::format("_swap{}", number));
}

// Returns the name that the server turns back into the constraint's own, if it does that.
std::optional<std::string> SelfRestoringName(const ServerLink& link, const SwappedTable& table,
                                             const std::string& name) {
  if (!link.traits().rename_follows_constraints || !IsGeneratedName(name, table.name().table))
    return std::nullopt;
  return NameOnCopy(name, table.name().table, table.shadow().table);
}

bool HasKey(const std::vector<ForeignKey>& keys, std::string_view name) {
  return std::ranges::any_of(
      keys, [&](const ForeignKey& key) { return EqualsIgnoringCase(key.name, name); });
}

const ForeignKey* FindTemporary(const std::vector<ForeignKey>& keys, const SwappedTable& table,
                                const ForeignKey& wanted) {
  const auto found = std::ranges::find_if(keys, [&](const ForeignKey& key) {
    return IsTemporaryName(key.name, table.name().table, wanted.name);
  });
  return found == keys.end() ? nullptr : &*found;
}

// Foreign keys are unchecked in our sessions, so this changes only the catalog. TiDB takes one
// change of them at a time.
void Alter(Attempt& attempt, ServerLink& link, const TableName& table,
           const std::vector<std::string>& changes) {
  if (changes.empty()) return;
  Connection& connection = link.control();
  TrySet(connection, "system_versioning_alter_history = KEEP");
  const std::vector<std::string> statements =
      link.traits().rename_follows_constraints
          ? std::vector{fmt::format("{}", fmt::join(changes, ", "))}
          : changes;
  for (const std::string& statement : statements) {
    RunGently(attempt, link, connection, [&] {
      ExecuteIn(connection, link.dialect(), table.database,
                fmt::format("ALTER TABLE {} {}", table.Quoted(), statement));
    });
  }
}

void EnsureIndex(Attempt& attempt, ServerLink& link, const TableName& table,
                 const std::vector<std::string>& columns) {
  if (std::ranges::none_of(ShowIndexes(link.control(), table),
                           [&](const ShownIndex& index) { return index.CanServe(columns); }))
    Alter(attempt, link, table, {"ADD INDEX (" + QuoteNames(columns) + ")"});
}

// RESTRICT is the default of a server that would respell it.
std::string AddClause(const ServerLink& link, ForeignKey key) {
  if (link.traits().respells_foreign_keys)
    RE2::GlobalReplace(&key.actions, R"((?i) ?ON (DELETE|UPDATE) RESTRICT)", "");
  return key.AddClause();
}

std::string DropClause(const std::string& key) { return "DROP FOREIGN KEY " + QuoteName(key); }

void RestoreCheckNames(Attempt& attempt, ServerLink& link, const SwappedTable& table) {
  if (table.record->checks.empty() || !link.traits().shared_check_names) return;
  const std::map<std::string, std::string> taken =
      ListConstraintNames(link.control(), link.traits(), table.name().database).checks;
  const auto is_own = [&](const std::string& name) {
    const auto found = taken.find(ToLower(name));
    return found != taken.end() && EqualsIgnoringCase(found->second, table.name().table);
  };
  std::vector<std::string> changes;
  for (const CheckConstraint& check : table.record->checks) {
    int number = 1;
    while (number < kMostCheckNames && !is_own(CheckName(check.name, number))) ++number;
    if (number == kMostCheckNames) continue;
    const std::string present = CheckName(check.name, number);
    if (!is_own(check.name) &&
        (taken.contains(ToLower(check.name)) || table.record->size.bytes > kLargestToCheckAgain)) {
      attempt.tracker().Note(fmt::format("The CHECK {} of {} is named {}, because {}.", check.name,
                                         table.name().Display(), present,
                                         taken.contains(ToLower(check.name))
                                             ? "an old table has its name"
                                             : "renaming it would hold up the table's writers"));
      continue;
    }
    if (!is_own(check.name))
      changes.push_back(
          fmt::format("ADD CONSTRAINT {} {}", QuoteName(check.name), check.definition));
    changes.push_back("DROP CHECK " + QuoteName(present));
  }
  Alter(attempt, link, table.name(), changes);
}

}  // namespace

void NameShadowChecks(ServerLink& link, std::span<SwappedTable> tables) {
  if (!link.traits().shared_check_names) return;
  std::map<std::string, std::map<std::string, std::string>> taken;
  for (SwappedTable& table : tables) {
    const std::string& database = table.name().database;
    if (!table.record->checks.empty() && !taken.contains(database))
      taken[database] = ListConstraintNames(link.control(), link.traits(), database).checks;
    const auto is_free = [&](const std::string& name) {
      const auto found = taken[database].find(ToLower(name));
      return found == taken[database].end() || found->second == table.shadow().table;
    };
    for (const CheckConstraint& check : table.record->checks) {
      int number = 0;
      while (!is_free(CheckName(check.name, number))) ++number;
      table.record->shadow_checks[check.name] =
          SelfRestoringName(link, table, check.name).value_or(CheckName(check.name, number));
    }
  }
}

void AddShadowForeignKeys(Attempt& attempt, ServerLink& link,
                          std::span<const SwappedTable> tables) {
  if (!link.traits().rename_follows_constraints) return;
  const NameCase name_case(link.control());
  std::map<TableName, TableName> shadows;
  for (const SwappedTable& table : tables) shadows[name_case.Fold(table.name())] = table.shadow();
  for (const SwappedTable& table : tables) {
    if (table.record->foreign_keys.empty()) continue;
    const std::vector<ForeignKey> present = ShowForeignKeys(link.control(), table.shadow());
    std::vector<std::string> live;
    if (table.has_old) {
      for (const ForeignKey& key : ShowForeignKeys(link.control(), table.name()))
        live.push_back(key.name);
    }
    std::vector<std::string> changes;
    for (ForeignKey key : table.record->foreign_keys) {
      const auto shadow = shadows.find(name_case.Fold(key.parent));
      if (shadow == shadows.end() || FindTemporary(present, table, key) != nullptr) continue;
      key.parent = shadow->second;
      const std::optional<std::string> restoring = SelfRestoringName(link, table, key.name);
      // The server would name the index after the shadow's key, and never rename it.
      if (restoring) EnsureIndex(attempt, link, table.shadow(), key.columns);
      key.name = restoring.value_or(TemporaryName(table.name().table, key.name, live));
      if (!HasKey(present, key.name)) changes.push_back(AddClause(link, key));
    }
    Alter(attempt, link, table.shadow(), changes);
  }
}

void DropForeignKey(Attempt& attempt, ServerLink& link, const TableName& table,
                    const std::string& key) {
  Alter(attempt, link, table, {DropClause(key)});
}

std::vector<std::string> SetOldForeignKeysApart(Attempt& attempt, ServerLink& link,
                                                std::span<const TableName> old,
                                                const std::string& suffix) {
  const NameCase name_case(link.control());
  std::set<TableName> folded;
  for (const TableName& table : old) folded.insert(name_case.Fold(table));
  std::vector<std::string> lost;
  for (const TableName& table : old) {
    std::vector<std::string> changes;
    for (ForeignKey key : ShowForeignKeys(link.control(), table)) {
      const bool stays =
          link.traits().rename_follows_constraints && folded.contains(name_case.Fold(key.parent));
      if (stays && (key.name.ends_with(suffix) || IsGeneratedName(key.name, table.table))) continue;
      changes.push_back(DropClause(key.name));
      if (!stays) lost.push_back(fmt::format("{} of {}", key.name, table.Display()));
      key.name = Suffixed(key.name, "", 64 - suffix.size()) + suffix;
      if (stays) changes.push_back(AddClause(link, key));
    }
    Alter(attempt, link, table, changes);
  }
  return lost;
}

void RestoreConstraintNames(Attempt& attempt, ServerLink& link, const SwappedTable& table) {
  RestoreCheckNames(attempt, link, table);
  if (table.record->foreign_keys.empty()) return;
  const std::vector<ForeignKey> present = ShowForeignKeys(link.control(), table.name());
  std::vector<std::string> changes;
  for (const ForeignKey& key : table.record->foreign_keys) {
    if (const ForeignKey* temporary = FindTemporary(present, table, key))
      changes.push_back(DropClause(temporary->name));
    if (!HasKey(present, key.name)) changes.push_back(AddClause(link, key));
  }
  Alter(attempt, link, table.name(), changes);
}

}  // namespace headroom
