#include "engine/extract/omissions/reach.h"

#include <algorithm>

#include "engine/sql/catalog/grants.h"

namespace headroom {
namespace {

constexpr const char* kMayNotSee = "the account may not see them all";

// Returns 0 or the code of the statement's error, which is kDenied for any lack of a privilege.
constexpr unsigned kDenied = 1142;
unsigned ErrorOf(Connection& connection, const std::string& statement) {
  try {
    connection.Definition(statement);
    return 0;
  } catch (const SqlError& error) {
    if (error.reason() == Reason::kAccessDenied) return kDenied;
    if (error.reason() != Reason::kSqlFailed) throw;
    return error.code();
  }
}

std::string ReadStatement(const TableName& table) {
  return fmt::format("SELECT * FROM {} LIMIT 0", table.Quoted());
}

std::optional<Omit> OmitFor(ObjectKind kind) {
  using enum ObjectKind;
  if (kind == kView) return Omit::kViews;
  if (kind == kTrigger) return Omit::kTriggers;
  if (kind == kEvent) return Omit::kEvents;
  if (kind == kFunction || kind == kProcedure) return Omit::kRoutines;
  return std::nullopt;
}

class Reach {
 public:
  Reach(Attempt& attempt, ServerLink& link, Catalog& catalog, Omissions& omissions)
      : options_(attempt.request().dump),
        dialect_(link.dialect()),
        filter_(attempt.request().tables),
        connection_(link.ConnectAside(attempt.stop())),
        grants_(*connection_),
        catalog_(catalog),
        omissions_(omissions) {}

  Gaps Limit() && {
    std::set<std::string> databases;
    for (auto names : {ListDatabases(*connection_), grants_.RevokedDatabases()}) {
      std::erase_if(names, [&](const std::string& name) {
        return !filter_.MayMatch(name) || name.starts_with("#mysql50#");
      });
      databases.insert(names.begin(), names.end());
    }
    for (const std::string& database : databases) LimitTables(database);
    for (const TableName& name : catalog_.proxy_tables)
      LeaveOut(name, Omit::kProxyTables, "it only stands for other tables, as a MERGE table does");
    std::erase_if(catalog_.tables,
                  [&](const Table& table) { return gaps_.left_out.contains(table.name); });
    std::erase_if(catalog_.objects, [&](const Object& object) { return IsLeftOut(object); });
    if (options_.content == Content::kData) return std::move(gaps_);
    for (const std::string& database : databases) {
      FindAttachments(database);
      if (dialect_.traits().stored_programs) FindHiddenPrograms(database);
    }
    return std::move(gaps_);
  }

 private:
  std::span<const Table> TablesIn(const std::string& database) const {
    const auto database_of = [](const Table& table) -> const std::string& {
      return table.name.database;
    };
    return {std::ranges::lower_bound(catalog_.tables, database, {}, database_of),
            std::ranges::upper_bound(catalog_.tables, database, {}, database_of)};
  }

  void LeaveOut(const TableName& name, Omit omit, const char* why, std::string_view cure = "") {
    gaps_.left_out.insert(name);
    gaps_.lack_tables.insert(name.database);
    omissions_.Add(omit, {kOmittedTable, name.Display(), why}, cure);
  }

  // The server says that a table does not exist only to an account that could have read it.
  void LimitTables(const std::string& database) {
    if (grants_.Has("SELECT", database) &&
        ErrorOf(*connection_, ReadStatement({database, "headroom has no such table"})) != kDenied)
      return;
    constexpr const char* kCure = "grant it SELECT on the whole database";
    if (!filter_.SpellsOutTables(database)) {
      gaps_.lack_tables.insert(database);
      omissions_.Add(Omit::kHiddenTables, {"tables", database, kMayNotSee}, kCure);
    }
    for (const Table& table : TablesIn(database)) {
      if (ErrorOf(*connection_, ReadStatement(table.name)) == kDenied ||
          ErrorOf(*connection_, "SHOW CREATE TABLE " + table.name.Quoted()) == kDenied)
        LeaveOut(table.name, Omit::kHiddenTables, "the account may not read all of it", kCure);
    }
  }

  bool IsLeftOut(const Object& object) {
    if (options_.content == Content::kData) return !HoldsData(object.kind);
    if (gaps_.left_out.contains({object.name.database, object.table})) return true;
    const std::optional<Omit> omit = OmitFor(object.kind);
    if (!omit || !options_.Omits(*omit)) return false;
    if (omit == Omit::kRoutines) gaps_.lack_routines.insert(object.name.database);
    return true;
  }

  void FindAttachments(const std::string& database) {
    for (const auto& [table, attachment] : dialect_.ListAttachments(*connection_, database)) {
      const TableName name{database, table};
      if (filter_.Matches(name))
        omissions_.Add(Omit::kTiFlashReplicas,
                       {"attachments", name.Display(), "a dump does not hold " + attachment});
    }
  }

  void FindHiddenPrograms(const std::string& database) {
    if (!options_.Omits(Omit::kTriggers) &&
        !std::ranges::all_of(TablesIn(database), [&](const Table& table) {
          return grants_.Has("TRIGGER", database, table.name.table);
        }))
      omissions_.Add(Omit::kTriggers, {"triggers", database, kMayNotSee},
                     "grant it TRIGGER on the database");
    // Routines and events go only with a whole database.
    if (!filter_.MatchesWhole(database)) return;
    if (!options_.Omits(Omit::kEvents) && !grants_.Has("EVENT", database))
      omissions_.Add(Omit::kEvents, {"events", database, kMayNotSee},
                     "grant it EVENT on the database");
    if (!SeesRoutines(database)) {
      gaps_.lack_routines.insert(database);
      if (!options_.Omits(Omit::kRoutines))
        omissions_.Add(Omit::kRoutines, {"routines", database, kMayNotSee},
                       "grant it " + dialect_.traits().routines_grant);
    }
    if (options_.Omits(Omit::kRoutines)) return;
    connection_->Query(
        "SELECT ROUTINE_NAME FROM information_schema.ROUTINES WHERE ROUTINE_TYPE = 'PACKAGE' AND "
        "ROUTINE_SCHEMA = " +
            QuoteString(database),
        [&](const Row& row) {
          omissions_.Add(Omit::kPackages,
                         {"package", TableName{database, std::string(row[0])}.Display(),
                          "a dump holds no packages"});
        });
  }

  bool SeesRoutines(const std::string& database) {
    const auto has = [&](std::string_view privilege) { return grants_.Has(privilege, database); };
    return has("EXECUTE") || has("ALTER ROUTINE") || has("SHOW CREATE ROUTINE") ||
           grants_.Has("SHOW_ROUTINE") || (grants_.Has("SELECT") && has("SELECT")) ||
           ErrorOf(*connection_, ReadStatement({"mysql", "proc"})) == 0;
  }

  const DumpOptions& options_;
  const Dialect& dialect_;
  TableFilter filter_;
  std::shared_ptr<Connection> connection_;
  Grants grants_;
  Catalog& catalog_;
  Omissions& omissions_;
  Gaps gaps_;
};

}  // namespace

Gaps LimitToReach(Attempt& attempt, ServerLink& link, Catalog& catalog, Omissions& omissions) {
  return Reach(attempt, link, catalog, omissions).Limit();
}

}  // namespace headroom
