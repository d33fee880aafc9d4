#include "engine/load/checks/rehearsal.h"

#include <algorithm>

#include "engine/load/plan/definitions/derived_names.h"
#include "engine/load/target/definition_fitter.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/grants.h"
#include "engine/sql/catalog/keys.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

using Records = std::vector<const TableRecord*>;

bool DropsLiveTable(const TableRecord& record) {
  return !record.destination.kind && (record.IsSwapped() || record.action == TableAction::kReplace);
}

std::vector<std::string_view> PrivilegesFor(const TableRecord& record) {
  using enum ObjectKind;
  const std::optional<ObjectKind>& kind = record.destination.kind;
  if (record.IsSwapped()) return {"CREATE", "INSERT", "ALTER", "DROP"};
  std::vector<std::string_view> needed;
  if (!kind && record.changes.fills && record.action != TableAction::kResume)
    needed.emplace_back("INSERT");
  if (record.DestroysRows() && record.destination.IsRelation()) needed.emplace_back("DROP");
  if (!record.CreatesTable() || kind == kPolicy) return needed;
  if (!kind || kind == kSequence) needed.emplace_back("CREATE");
  if (kind == kView) needed.emplace_back("CREATE VIEW");
  if (kind == kTrigger) needed.emplace_back("TRIGGER");
  if (kind == kEvent) needed.emplace_back("EVENT");
  if (kind == kFunction || kind == kProcedure) needed.emplace_back("CREATE ROUTINE");
  return needed;
}

void RequireRights(const ImportOptions& options, ServerLink& link,
                   std::span<const TableRecord* const> records) {
  const Grants grants(link.control());
  std::map<std::string, std::vector<std::string>> missing;
  const auto need = [&](std::string_view privilege, const TableName& name) {
    if (!grants.Has(privilege, name.database, name.table))
      missing[std::string(privilege)].push_back(name.Display());
  };
  for (const TableRecord* record : records) {
    const SchemaObject& object = record->destination;
    if (object.kind && options.skip_unsupported) continue;
    for (const std::string_view privilege : PrivilegesFor(*record)) {
      need(privilege, object.table.empty() ? record->load_name
                                           : TableName{object.name.database, object.table});
    }
    if (!link.traits().references_need_grant || !record->CreatesTable()) continue;
    for (const ForeignKey& key : record->foreign_keys) need("REFERENCES", key.parent);
  }
  if (missing.empty()) return;
  std::vector<std::string> phrases;
  phrases.reserve(missing.size());
  for (const auto& [privilege, names] : missing)
    phrases.push_back(fmt::format("{} on {}", privilege, ListSome(names, 3)));
  throw Error(
      Reason::kAccessDenied,
      "nothing was changed, because the account would be denied part of the import; grant it {}",
      fmt::join(phrases, "; "));
}

// MySQL refuses to create a table whose foreign key does not fit the other table, and MariaDB then
// refuses the child's rows.
void RequireFit(Connection& connection, const TableRecord& record,
                const std::vector<std::string>& own_columns, const TableName& kept,
                const std::vector<std::string>& kept_columns) {
  if (!MayExist(connection, kept)) return;
  const KeyColumns theirs = KeyColumnsOf(Tokenize(ShowCreateTable(connection, kept)));
  for (size_t i = 0; i < std::min(own_columns.size(), kept_columns.size()); ++i) {
    const auto own = record.key_columns.find(ToLower(own_columns[i]));
    const auto other = theirs.find(ToLower(kept_columns[i]));
    if (other == theirs.end() ||
        (own != record.key_columns.end() && own->second.Fits(other->second)))
      continue;
    throw Error(Reason::kUnsupportedSchema,
                "nothing was changed, because a foreign key joins {}.{} to {}.{}, which in the "
                "dump has another type or no index; "
                "import that table too, or drop the foreign key",
                kept.Display(), kept_columns[i], record.destination.Display(), own_columns[i]);
  }
}

void RequireKeptTablesFit(ServerLink& link, std::span<const TableRecord* const> records) {
  Connection& connection = link.control();
  const NameCase name_case(connection);
  std::map<TableName, const TableRecord*> created;
  std::set<std::string> databases;
  for (const TableRecord* record : records) {
    if (record->destination.kind || !record->CreatesTable()) continue;
    created[name_case.Fold(record->destination.name)] = record;
    if (!record->IsSwapped()) databases.insert(record->destination.name.database);
  }
  for (const auto& [name, record] : created) {
    for (const ForeignKey& key : record->foreign_keys) {
      if (!created.contains(name_case.Fold(key.parent)))
        RequireFit(connection, *record, key.columns, key.parent, key.parent_columns);
    }
  }
  for (const auto& [child, keys] : ListForeignKeys(connection, databases)) {
    for (const ForeignKey& key : keys) {
      const auto parent = created.find(name_case.Fold(key.parent));
      if (parent != created.end() && !created.contains(name_case.Fold(child)))
        RequireFit(connection, *parent->second, key.parent_columns, child, key.columns);
    }
  }
}

// Rehearses what the import does in one database.
class DatabaseRehearsal {
 public:
  DatabaseRehearsal(Attempt& attempt, ServerLink& link, std::string database,
                    const Records& records)
      : attempt_(attempt),
        link_(link),
        name_case_(link.control()),
        database_(std::move(database)),
        records_(records),
        objects_(ListObjects(link.control(), link.dialect(), database_)) {
    for (const TableRecord* record : records_) {
      if (DropsLiveTable(*record)) dropped_.insert(Key(record->destination.name.table));
    }
  }

  void RequireFreeNames() const {
    std::set<TableName> views;
    for (const Object& object : objects_) {
      if (!IsStoredProgram(object.kind)) views.insert(Key(object.name.table));
    }
    for (const TableRecord* record : records_) {
      const SchemaObject& object = record->destination;
      if (!object.IsRelation() || (record->action != TableAction::kCreate && !record->IsSwapped()))
        continue;
      if (object.kind ? views.contains(Key(object.name.table)) ||
                            !FindTable(link_.control(), link_.dialect(), object.name)
                      : !views.contains(Key(object.name.table)))
        continue;
      throw Error(Reason::kTableExists,
                  "nothing was changed, because the dump's {} {} has the name of another kind of "
                  "object on the target; drop that, or rename the import",
                  object.Noun(), object.name.Display());
    }
  }

  void RequireFreeConstraintNames() const {
    const Traits& traits = link_.traits();
    const auto has_some = [](const TableRecord* record) {
      return record->CreatesTable() && (!record->foreign_keys.empty() || !record->checks.empty());
    };
    if (std::ranges::none_of(records_, has_some)) return;
    TakenNames taken = ListConstraintNames(link_.control(), traits, database_);
    for (auto* names : {&taken.foreign_keys, &taken.checks})
      std::erase_if(*names, [&](const auto& entry) {
        return dropped_.contains(Key(entry.second)) || entry.second.starts_with(kShadowPrefix);
      });
    for (const TableRecord* record : records_) {
      if (!has_some(record)) continue;
      for (const ForeignKey& key : record->foreign_keys) {
        if (traits.shared_foreign_key_names) TakeName(taken.foreign_keys, key.name, *record);
      }
      for (const CheckConstraint& check : record->checks) {
        if (traits.shared_check_names && !record->IsSwapped())
          TakeName(taken.checks, check.name, *record);
      }
    }
  }

  void RequireUnpinned() const {
    for (const TableRecord* record : records_) {
      const TableName& name = record->destination.name;
      if (record->destination.kind || (!record->DestroysRows() && !record->IsSwapped())) continue;
      const std::string why = link_.dialect().WhyPinned(link_.control(), name);
      if (!why.empty())
        throw Error(Reason::kUnsupportedSchema,
                    "nothing was changed, because {} cannot be replaced: {}", name.Display(), why);
    }
  }

  void AddExtras(std::vector<TableResult>& extras) const {
    if (dropped_.empty()) return;
    std::set<std::string> coming;
    for (const TableRecord* record : records_) {
      if (record->destination.kind == ObjectKind::kTrigger)
        coming.insert(ToLower(record->destination.name.table));
    }
    for (const Object& object : objects_) {
      if (object.table.empty() || !dropped_.contains(Key(object.table)) ||
          coming.contains(ToLower(object.name.table)))
        continue;
      // An unfinished swap may have left the stand-in of one that is coming.
      if (std::ranges::any_of(coming, [&](const std::string& name) {
            return IsTemporaryName(object.name.table, object.table, name);
          }))
        continue;
      if (std::ranges::count(extras, object.Display(), &TableResult::table) == 0)
        extras.push_back({object.Display(), kWouldDrop, "with its table"});
    }
    for (const auto& [table, what] : link_.dialect().ListAttachments(link_.control(), database_)) {
      if (dropped_.contains(Key(table)))
        extras.push_back(
            {fmt::format("{} of {}.{}", what, database_, table), kWouldDrop, "with its table"});
    }
    if (link_.traits().stored_programs && !Grants(link_.control()).Has("TRIGGER", database_)) {
      attempt_.tracker().Note(
          fmt::format("The account may not see the triggers of {}, so any that the old tables have "
                      "go with them; grant it TRIGGER.",
                      database_));
    }
  }

 private:
  TableName Key(const std::string& table) const { return name_case_.Fold({database_, table}); }

  void TakeName(std::map<std::string, std::string>& taken, const std::string& name,
                const TableRecord& record) const {
    const std::string& table = record.destination.name.table;
    const std::string& holder = taken.try_emplace(ToLower(name), table).first->second;
    if (Key(holder) == Key(table)) return;
    throw Error(Reason::kUnsupportedSchema,
                "nothing was changed, because {} has a constraint {}, and so does {}.{}; drop or "
                "rename that one, or import into another database",
                record.destination.Display(), name, database_, holder);
  }

  Attempt& attempt_;
  ServerLink& link_;
  NameCase name_case_;
  std::string database_;
  const Records& records_;
  std::vector<Object> objects_;
  std::set<TableName> dropped_;
};

}  // namespace

std::vector<TableResult> Rehearse(Attempt& attempt, ServerLink& link,
                                  std::span<const TableRecord* const> records,
                                  std::vector<TableResult> also_dropped) {
  const ImportOptions& options = attempt.request().import;
  std::map<std::string, Records> by_database;
  for (const TableRecord* record : records) {
    if (record->destination.kind != ObjectKind::kPolicy)
      by_database[record->destination.name.database].push_back(record);
  }
  std::vector<TableResult> extras = std::move(also_dropped);
  for (const auto& [database, its_records] : by_database) {
    const DatabaseRehearsal rehearsal(attempt, link, database, its_records);
    rehearsal.RequireFreeNames();
    rehearsal.RequireFreeConstraintNames();
    rehearsal.RequireUnpinned();
    rehearsal.AddExtras(extras);
  }
  if (options.dry_run || DestroysRows(options.if_exists)) RequireRights(options, link, records);
  if (ForLoadedTable(options.if_exists) == IfExists::kReplace) RequireKeptTablesFit(link, records);
  if (extras.empty()) return extras;
  std::vector<std::string> names(extras.size());
  std::ranges::transform(extras, names.begin(), &TableResult::table);
  if (!options.drop_extras) {
    throw Error(Reason::kTableExists,
                "nothing was changed, because the import would drop what only the target has; to "
                "allow that, set dropExtras (--drop-extras): {}",
                ListSome(names, 20));
  }
  if (!options.dry_run)
    attempt.tracker().Note(
        fmt::format("Dropping what only the target has: {}.", ListSome(names, 20)));
  return extras;
}

void RequireCollation(Connection& connection, const std::string& database,
                      std::string_view create) {
  const std::string why = WhyNotCollated(connection, Tokenize(create));
  if (!why.empty())
    throw Error(Reason::kUnsupportedSchema,
                "nothing was changed, because the database {} cannot be created: {}", database,
                why);
}

}  // namespace headroom
