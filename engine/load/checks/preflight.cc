#include "engine/load/checks/preflight.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <functional>

#include "engine/load/checks/definition_trial.h"
#include "engine/load/plan/column_fit.h"
#include "engine/load/plan/definitions/derived_names.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/grants.h"
#include "engine/sql/catalog/keys.h"
#include "engine/sql/dialect/in_database.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

void CheckExistingTable(Connection& connection, const std::string& create, const TableName& name) {
  const auto misfits = FindMisfits(create, ShowCreateTable(connection, name));
  if (!misfits.empty()) {
    throw Error(Reason::kRowRejected,
                "{} cannot take the dump's rows unchanged: {}; alter the table, or replace it "
                "(ifExists: Replace)",
                name.Display(), ListSome(misfits));
  }
}

// A BEFORE trigger can rewrite each row with no warning, where what an AFTER trigger adds shows in
// the counts. Appending is what triggers are there for, but putting rows back is not.
void CheckTriggers(Attempt& attempt, Connection& connection, const TableName& name, bool expected) {
  const ImportOptions& options = attempt.request().import;
  const bool puts_back = options.if_duplicate != IfDuplicate::kFail;
  if (expected && !puts_back) return;
  const std::string has_before =
      connection
          .FirstRow(
              fmt::format("SELECT MAX(ACTION_TIMING = 'BEFORE') FROM information_schema.TRIGGERS "
                          "WHERE EVENT_OBJECT_SCHEMA = {} "
                          "AND EVENT_OBJECT_TABLE = {} AND EVENT_MANIPULATION IN ('INSERT'{})",
                          QuoteString(name.database), QuoteString(name.table),
                          options.if_duplicate == IfDuplicate::kUpdate ? ", 'UPDATE'" : ""))
          .at(0);
  if (has_before.empty()) return;
  const bool is_allowed =
      options.run_triggers || options.verify != Verification::kCounts ||
      (!puts_back && (options.if_exists == IfExists::kAppend || has_before == "0"));
  if (!is_allowed) {
    throw Error(Reason::kRowRejected,
                "nothing was changed, because {} of {} would run for the dump's rows, and "
                "could change them or other "
                "tables; drop it for the time, or allow that with runTriggers (--run-triggers)",
                puts_back ? "a trigger" : "a BEFORE INSERT trigger", name.Display());
  }
  attempt.tracker().Note(fmt::format(
      "The triggers of {} run for each imported row, and may change it.", name.Display()));
}

// Another instance may have set ids aside for a table that was there, and only ALTER takes them
// back.
void RequireRebase(Connection& connection, const TableRecord& table) {
  const TableName& name = table.load_name;
  if (table.action == TableAction::kResume || table.action == TableAction::kTruncate ||
      Grants(connection).Has("ALTER", name.database, name.table))
    return;
  const std::string create = ShowCreateTable(connection, name);
  if (!Contains(create, " AUTO_INCREMENT") && !Contains(create, " AUTO_RANDOM(")) return;
  throw Error(Reason::kAccessDenied,
              "nothing was changed, because the server could afterwards hand out an id that was "
              "imported into {}; grant the account ALTER on it",
              name.Display());
}

void AcceptOutside(Attempt& attempt, const std::vector<Omission>& outside) {
  if (outside.empty()) return;
  const std::string listed = ListSome(PhrasesFor(outside), 20);
  const OutsideReferences choice = attempt.request().import.outside_references;
  if (choice == OutsideReferences::kRefuse) {
    throw Error(Reason::kUnsupportedSchema,
                "nothing was changed, because the renamed copy would reach outside itself; rename "
                "what it reaches too, or set "
                "outsideReferences (--outside-references) to Skip to go on without these, or to "
                "Keep to allow them: {}",
                listed);
  }
  const bool skips = choice == OutsideReferences::kSkip;
  for (const Omission& each : outside) {
    if (skips) attempt.tracker().Omit(each);
  }
  attempt.tracker().Note(fmt::format(
      "{} outside the copy: {}.", skips ? "Left out, because they reach" : "These reach", listed));
}

// The first file has the columns of all.
void CheckDuplicateHandling(Attempt& attempt, DumpLoader& loader, const TableImport& table) {
  const ImportOptions& options = attempt.request().import;
  if (options.if_duplicate == IfDuplicate::kFail) return;
  const DumpedTable& source = table.source;
  HandleDuplicates(options, loader.connection(), table,
                   loader.OpenDataFile(source, source.files.front())->columns());
}

}  // namespace

void Obstacles::Add(const Obstacles& more) {
  unsupported.insert(unsupported.end(), more.unsupported.begin(), more.unsupported.end());
  outside.insert(outside.end(), more.outside.begin(), more.outside.end());
}

void CheckKeptTable(Attempt& attempt, ServerLink& link, Connection& connection,
                    const TableRecord& table, bool expects_triggers) {
  const TableName& name = table.load_name;
  CheckTriggers(attempt, connection, name, expects_triggers);
  if (link.traits().has_instances && !table.IsSwapped()) RequireRebase(connection, table);
  if (link.traits().topology.needs_innodb.empty()) return;
  const std::string why =
      WhyNotReplicated(link.traits().topology, ShowCreateTable(connection, name));
  if (!why.empty())
    throw Error(Reason::kUnsupportedSchema,
                "nothing was changed, because {} cannot take rows: {}; alter the table",
                name.Display(), why);
}

DefinitionCheck CheckDefinition(Attempt& attempt, ServerLink& link, Connection& connection,
                                const FittedDefinition& definition, const TableName& source,
                                const TableName& name, DefinitionUse use) {
  if (use == DefinitionUse::kCompare) {
    CheckExistingTable(connection, definition.create, name);
  } else {
    std::string why = WhyNotReplicated(link.traits().topology, definition.create);
    if (attempt.request().into_scratch &&
        std::ranges::any_of(kProxyEngines,
                            std::bind_front(EqualsIgnoringCase, EngineOf(definition.create))))
      why = "its rows would go to the tables that it stands for, outside the copy";
    if (why.empty() && use == DefinitionUse::kCreate)
      why = WhyNotCreated(attempt.request().import, link.dialect(), connection, name, definition);
    if (!why.empty()) return {Omission{kOmittedTable, source.Display(), why}};
    for (const std::string& change : definition.changes)
      attempt.tracker().Note(fmt::format("On {}, {}.", link.dialect().name(), change));
  }
  DefinitionCheck check;
  for (const std::string& loss : definition.losses)
    check.parts.push_back({kOmittedPart, source.Display(), loss});
  return check;
}

Obstacles Preflight(Attempt& attempt, ServerLink& link, DumpLoader& loader, const Renamer& renamer,
                    TableImport& table) {
  const DumpedTable& source = table.source;
  const ImportOptions& options = attempt.request().import;
  for (const DataFile& file : source.files) {
    if (file.widest_row <= link.plan().buffer_bytes) continue;
    loader.WidestRowCost(file);
    if (!attempt.IsShard() && (options.dry_run || DestroysRows(options.if_exists)))
      loader.RequireValuesFit(source, file);
  }
  if (table.DestroysRows()) loader.VerifyFiles(source);
  const bool creates = table.CreatesTable();
  const bool is_csv = source.schema.name.empty();
  if (!creates && !source.files.empty()) {
    CheckKeptTable(attempt, link, loader.connection(), table, /*expects_triggers=*/is_csv);
    CheckDuplicateHandling(attempt, loader, table);
  }
  if (is_csv) return {};

  FittedDefinition definition = loader.ReadTableDefinition(source);
  table.shape = ShapeOf(SplitTable(Tokenize(definition.create)), source.DataBytes());
  TableStatement statement =
      PlaceCreateTable(definition.create, source.name, table, renamer, options);
  if (!table.IsSwapped()) statement.AddTo(table);
  if (creates) definition.create = std::move(statement.sql);
  DefinitionCheck check =
      CheckDefinition(attempt, link, loader.connection(), definition, source.name, table.load_name,
                      creates ? DefinitionUse::kCreate : DefinitionUse::kCompare);
  if (!check.whole && table.with_history && !CanInsertHistory(loader.connection())) {
    check.whole = {kOmittedTable, source.name.Display(),
                   "only MariaDB 10.11 and later can load its earlier rows, which a dump with omit "
                   "(--omit) History leaves out"};
  }
  if (check.whole) {
    table.Skip();
    table.left_out = true;
    return {{*check.whole}};
  }
  const std::optional<ForeignOrigin>& foreign = loader.manifest().foreign;
  if (foreign && foreign->time_zone.empty() && options.source_time_zone.empty() &&
      Contains(definition.create, "` timestamp")) {
    attempt.tracker().Note(
        fmt::format("{} recorded no time zone, so TIMESTAMP values are taken to be in this "
                    "server's; sourceTimeZone (--source-time-zone) says otherwise.",
                    foreign->tool));
  }
  table.dropped_columns = definition.dropped_columns;
  return {check.parts, creates ? statement.outside : std::vector<Omission>()};
}

void Accept(Attempt& attempt, const Obstacles& obstacles, bool leaves_nothing) {
  AcceptOutside(attempt, obstacles.outside);
  const std::vector<Omission>& losses = obstacles.unsupported;
  if (losses.empty()) return;
  const std::vector<std::string> items = PhrasesFor(losses);
  for (const std::string& item : items) spdlog::warn("The server cannot hold {}.", item);
  if (leaves_nothing && attempt.request().import.skip_unsupported) {
    throw Error(Reason::kUnsupportedSchema,
                "nothing was changed, because the server can hold none of what was asked for: {}",
                ListSome(items, 20));
  }
  if (!attempt.request().import.skip_unsupported) {
    throw Error(Reason::kUnsupportedSchema,
                "nothing was changed, because the server cannot hold all of the dump; correct "
                "these, or to go on without them, set skipUnsupported (--skip-unsupported): {}",
                ListSome(items, 20));
  }
  for (const Omission& loss : losses) attempt.tracker().Omit(loss);
  attempt.tracker().Note(
      fmt::format("Left out, because the server cannot hold them: {}.", ListSome(items, 10)));
}

}  // namespace headroom
