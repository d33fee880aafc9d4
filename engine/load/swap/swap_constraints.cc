#include "engine/load/swap/swap_constraints.h"

#include <algorithm>

#include "engine/load/plan/derived_names.h"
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
    std::vector<std::string> changes;
    for (ForeignKey key : table.record->foreign_keys) {
      key.name = SelfRestoringName(link, table, key.name)
                     .value_or(TemporaryName(table.name().table, key.name));
      if (const auto shadow = shadows.find(name_case.Fold(key.parent)); shadow != shadows.end())
        key.parent = shadow->second;
      if (!HasKey(present, key.name)) changes.push_back(key.AddClause());
    }
    Alter(attempt, link, table.shadow(), changes);
  }
}

void SetOldForeignKeysApart(Attempt& attempt, ServerLink& link,
                            std::span<const SwappedTable> tables, const std::string& suffix) {
  const bool keeps = attempt.request().import.keep_old;
  const bool follows = link.traits().rename_follows_constraints;
  if (!keeps && follows) return;  // They go with their tables.
  const NameCase name_case(link.control());
  std::set<TableName> old;
  for (const SwappedTable& table : tables) old.insert(name_case.Fold(table.old));
  std::vector<std::string> lost;
  for (const SwappedTable& table : tables) {
    if (!table.has_old) continue;
    std::vector<std::string> changes;
    for (ForeignKey key : ShowForeignKeys(link.control(), table.old)) {
      const bool stays = follows && old.contains(name_case.Fold(key.parent));
      const bool is_in_the_way = HasKey(table.record->foreign_keys, key.name);
      if (stays && !is_in_the_way) continue;
      changes.push_back(DropClause(key.name));
      if (!stays) lost.push_back(fmt::format("{} of {}", key.name, table.old.Display()));
      key.name = Suffixed(key.name, suffix);
      if (stays) changes.push_back(key.AddClause());
    }
    Alter(attempt, link, table.old, changes);
  }
  if (keeps && !lost.empty())
    attempt.tracker().Note(fmt::format(
        "These foreign keys of the old tables are dropped, so that they hold up no live table: {}.",
        ListSome(lost, 10)));
}

void RestoreConstraintNames(Attempt& attempt, ServerLink& link, const SwappedTable& table) {
  RestoreCheckNames(attempt, link, table);
  if (table.record->foreign_keys.empty()) return;
  const std::vector<ForeignKey> present = ShowForeignKeys(link.control(), table.name());
  std::vector<std::string> changes;
  for (const ForeignKey& key : table.record->foreign_keys) {
    const std::string temporary = TemporaryName(table.name().table, key.name);
    if (HasKey(present, temporary)) changes.push_back(DropClause(temporary));
    if (!HasKey(present, key.name)) changes.push_back(key.AddClause());
  }
  Alter(attempt, link, table.name(), changes);
}

}  // namespace headroom
