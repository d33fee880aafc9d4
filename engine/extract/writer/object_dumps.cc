#include "engine/extract/writer/object_dumps.h"

#include <algorithm>

#include "engine/dumpfile/layout.h"
#include "engine/extract/locks/cache_sweeper.h"
#include "engine/extract/omissions/dependencies.h"
#include "engine/sql/catalog/shown_columns.h"

namespace headroom {
namespace {

class ObjectDumper {
 public:
  ObjectDumper(Attempt& attempt, ServerLink& link, PackedWriter& writer, const ObjectWork& work)
      : link_(link),
        writer_(writer),
        work_(work),
        filter_(attempt.request().tables),
        gaps_(work.gaps),
        // The control connection is at the snapshot where there is a history. Elsewhere it may be
        // in a transaction still, which would keep a lock on each sequence.
        aside_(link.dialect().history() == nullptr ? link.ConnectAside(attempt.stop()) : nullptr) {}

  void DumpInto(Manifest& manifest) {
    for (const Object& object : work_.catalog.objects) {
      Read(object, manifest);
      // The server opens a trigger's table to print it.
      if (const Table* table = TableOf(object))
        sweeper_.AfterOpening(ConnectionFor(object), *table);
    }
    SetAsideViewsOverGaps(manifest);
  }

 private:
  Connection& ConnectionFor(const Object& object) {
    if (object.kind == ObjectKind::kTrigger && work_.holder != nullptr)
      return work_.holder->first();
    return aside_ ? *aside_ : link_.control();
  }

  void Read(const Object& object, Manifest& manifest) {
    const auto definition = ReadDefinition(ConnectionFor(object), link_.dialect(), object);
    if (!definition) return OmitUnreadable(object);
    const bool is_view = object.kind == ObjectKind::kView;
    if (definition->is_invalid || LacksColumn(object, *definition))
      return SetAside(object, *definition, "it names something that the server no longer has",
                      manifest);
    writer_.Open(ObjectFileName(object));
    manifest.objects.push_back({object, writer_.Finish(ObjectFileText(object, *definition)),
                                definition->settings, definition->last_value});
    if (is_view)
      needs_[object.name] = NeedsOfView(Tokenize(definition->create), object.name.database);
  }

  void OmitUnreadable(const Object& object) {
    const Omission omission = object.Omitted("the account may not read its definition");
    Omissions& omissions = work_.omissions;
    (IsStoredProgram(object.kind) ? gaps_.lack_routines : gaps_.lack_tables)
        .insert(object.name.database);
    switch (object.kind) {
      case ObjectKind::kView:
        return omissions.Add(Omit::kViews, omission,
                             "grant it SELECT and SHOW VIEW on the database");
      case ObjectKind::kTrigger:
        return omissions.Add(Omit::kTriggers, omission, "grant it TRIGGER on the database");
      case ObjectKind::kEvent:
        return omissions.Add(Omit::kEvents, omission, "grant it EVENT on the database");
      case ObjectKind::kFunction:
      case ObjectKind::kProcedure:
        return omissions.Add(Omit::kRoutines, omission,
                             "grant it " + link_.traits().routines_grant);
      case ObjectKind::kSequence:
      case ObjectKind::kPolicy:
        return omissions.Add(Omit::kHiddenTables, omission,
                             "grant it SELECT on the whole database");
    }
  }

  // Returns null unless the object is a trigger of one of the dump's tables.
  const Table* TableOf(const Object& object) const {
    if (object.kind != ObjectKind::kTrigger) return nullptr;
    const std::vector<Table>& tables = work_.catalog.tables;
    const TableName name{object.name.database, object.table};
    const auto table = std::ranges::lower_bound(tables, name, {}, &Table::name);
    return table == tables.end() || table->name != name ? nullptr : &*table;
  }

  bool LacksColumn(const Object& object, const ObjectDefinition& definition) {
    const Table* table = TableOf(object);
    if (table == nullptr) return false;
    std::set<std::string> columns =
        ColumnsOfTrigger(Tokenize(definition.create, definition.settings.at("sql_mode")));
    // Only the server knows the letter case of other names than ASCII ones.
    std::erase_if(columns, [&](const std::string& column) {
      return table->FindColumn(column) != nullptr || !IsAscii(column);
    });
    if (columns.empty()) return false;
    // The catalog has no generated columns.
    for (const ShownColumn& shown : ShowColumns(ConnectionFor(object), table->name))
      columns.erase(ToLower(shown.name));
    return !columns.empty();
  }

  // Its definition is kept for people to read, in a file that no loader runs.
  void SetAside(const Object& object, const ObjectDefinition& definition, const char* why,
                Manifest& manifest) {
    writer_.Open(InvalidObjectFileName(object));
    manifest.invalid_objects.push_back(writer_.Finish(ObjectFileText(object, definition)));
    if (object.kind == ObjectKind::kView) gaps_.lack_tables.insert(object.name.database);
    work_.omissions.Add(Omit::kInvalidObjects,
                        object.Omitted(fmt::format("it could not be restored, because {}", why)),
                        "mend, drop or exclude it");
  }

  void SetAsideViewsOverGaps(Manifest& manifest) {
    if (needs_.empty()) return;
    std::set<TableName> tables;
    std::set<TableName> functions;
    for (const Table& table : work_.catalog.tables) tables.insert(table.name);
    for (const DumpedObject& dumped : manifest.objects) {
      const TableName& name = dumped.object.name;
      if (!IsStoredProgram(dumped.object.kind)) tables.insert(name);
      if (dumped.object.kind == ObjectKind::kFunction)
        functions.insert({name.database, ToLower(name.table)});
    }
    const auto lacks_table = [&](const TableName& name) {
      if (filter_.Excludes(name)) return !IsSystemSchema(name.database);
      return gaps_.lack_tables.contains(name.database) && filter_.Matches(name) &&
             !tables.contains(name);
    };
    const auto lacks_function = [&](const TableName& name) {
      return gaps_.lack_routines.contains(name.database) &&
             !functions.contains({name.database, ToLower(name.table)});
    };
    const auto is_set_aside = [&](const DumpedObject& dumped) {
      const Object& view = dumped.object;
      if (view.kind != ObjectKind::kView ||
          (std::ranges::none_of(needs_[view.name].tables, lacks_table) &&
           std::ranges::none_of(needs_[view.name].functions, lacks_function)))
        return false;
      tables.erase(view.name);
      work_.storage.Remove(dumped.schema.name);
      SetAside(
          view,
          ReadDefinition(ConnectionFor(view), link_.dialect(), view).value_or(ObjectDefinition()),
          "it uses something that the dump lacks", manifest);
      return true;
    };
    while (std::erase_if(manifest.objects, is_set_aside) > 0) {
    }
  }

  ServerLink& link_;
  PackedWriter& writer_;
  const ObjectWork& work_;
  TableFilter filter_;
  Gaps gaps_;
  std::shared_ptr<Connection> aside_;
  CacheSweeper own_sweeper_{link_};
  CacheSweeper& sweeper_{work_.holder != nullptr ? work_.holder->sweeper() : own_sweeper_};
  std::map<TableName, ViewNeeds> needs_;
};

}  // namespace

void DumpObjects(Attempt& attempt, ServerLink& link, PackedWriter& writer, const ObjectWork& work,
                 Manifest& manifest) {
  if (!work.catalog.objects.empty()) ObjectDumper(attempt, link, writer, work).DumpInto(manifest);
}

std::vector<DumpedAccount> DumpAccounts(Attempt& attempt, ServerLink& link, PackedWriter& writer) {
  // Not in the control connection's transaction, whose lock would hold up every GRANT.
  const auto connection = link.ConnectAside(attempt.stop());
  std::vector<DumpedAccount> dumped;
  const std::vector<Account> accounts = ListAccounts(*connection);
  for (const Account& account : accounts) {
    const std::vector<std::string> statements = ReadAccount(*connection, account, accounts);
    // To the server there is no such account, so the dump lacks nothing.
    if (statements.empty()) {
      attempt.tracker().Note(fmt::format(
          "The account {} is left out, because the server ignores it.", account.Display()));
      continue;
    }
    writer.Open(AccountFileName(account));
    dumped.push_back({account, writer.Finish(AccountFileText(statements))});
  }
  return dumped;
}

}  // namespace headroom
