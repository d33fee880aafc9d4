#include "engine/replay/log_replay.h"

#include <algorithm>

#include "engine/analyze/analyzer.h"
#include "engine/load/objects/object_replacement.h"
#include "engine/load/plan/definitions/collations.h"
#include "engine/replay/applier.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/keys.h"
#include "engine/sql/client/variables.h"
#include "engine/sql/dialect/in_database.h"

namespace headroom {
namespace {

// The same run may restore other tables, or the same ones under other names.
TableName CheckpointName(const JobRequest& request) {
  std::vector<std::string> parts = request.tables;
  for (const auto& [from, to] : request.import.rename) parts.push_back(QuoteNames({from, to}));
  parts.emplace_back(request.import.if_exists == IfExists::kSwap ? "swap" : "");
  return {"", "log " + Checksum::Of(QuoteNames(parts))};
}

// Finds what only a reading of the whole way can tell.
class LogSurvey final : public ReplaySink {
 public:
  void Format(std::string_view bytes) override { format = bytes; }
  void Rows(int64_t /*step*/, const binlog::TableMap& table, const RowTarget& /*target*/,
            const binlog::Event& event) override {
    if (std::ssize(event.body) <= widest) return;
    widest = std::ssize(event.body);
    widest_table = table.name;
  }
  void Define(int64_t /*step*/, const binlog::Query& /*query*/,
              const Definition& /*definition*/) override {}
  void EndSegment(const binlog::Segment& segment) override { stored += segment.data.size; }

  std::string format;
  Bytes widest = 0;
  TableName widest_table;
  Bytes stored = 0;
};

void RequireRoomForEvent(ServerLink& link, const LogSurvey& survey) {
  const std::string event = "an event for " + survey.widest_table.Display();
  const Bytes packet = (survey.widest + 64 * kKiB) / 3 * 4;
  if (packet > link.max_allowed_packet()) {
    throw Error(
        Reason::kRowTooLarge,
        "nothing was changed, because {} holds {}; raise the server's max_allowed_packet to "
        "at least {}",
        event, FormatSize(survey.widest), FormatQuantity(RoundUpToMiB(packet)));
  }
  if (survey.widest > link.plan().buffer_bytes)
    link.WideCost(WidePath::kLongData, survey.widest, event);
}

}  // namespace

void CheckPointInTime(const JobRequest& request) {
  const ImportOptions& options = request.import;
  if (!request.ReplaysLog() && !options.point_in_time.IsSet()) return;
  binlog::CheckPoint(options.point_in_time);
  if (!request.ReplaysLog()) {
    const bool chooses_dump = request.MeansLatest() || request.step > SpreadStep::kPrepare;
    if (chooses_dump && ParseInstant(options.point_in_time.until)) return;
    throw Error(Reason::kInvalidSpec,
                "a point in time needs logs (--logs); without them, only a time in until (--until) "
                "goes with latest (--latest), and takes the newest dump up to then");
  }
  for (const auto& [is_set, option] : std::initializer_list<std::pair<bool, const char*>>{
           {KeepsDefinitions(options.if_exists), "ifExists (--if-exists) Append or Truncate"},
           {options.content != Content::kAll, "content (--content)"},
           {options.users, "users (--users)"},
           {options.enable_events, "enableEvents (--enable-events)"},
           {options.skip_unsupported, "skipUnsupported (--skip-unsupported)"},
           {options.seed_replica, "seedReplica (--seed-replica)"},
           {!options.collations.empty(), "collations (--collation)"},
           {options.masked, "masked (--masked)"}}) {
    if (!is_set) continue;
    throw Error(Reason::kInvalidSpec,
                "logs (--logs) apply only to tables that are exactly as the dump has them, and not "
                "to accounts; remove {}",
                option);
  }
}

LogReplay::LogReplay(Attempt& attempt, ServerLink& link, const ImportRun& run,
                     const Manifest& manifest)
    : attempt_(attempt),
      link_(link),
      manifest_(manifest),
      options_(attempt.request().import),
      filter_(attempt.request().tables),
      folder_(OpenStorage(attempt.request().companion, attempt.stop())),
      archive_(*folder_),
      reader_(archive_, attempt.request().identities, attempt.job_memory(), attempt.stop()),
      checkpoint_(run, {}, CheckpointName(attempt.request())) {
  const binlog::Anchor anchor = binlog::Anchor::Of(manifest, filter_);
  std::string why_not = anchor.flaw;
  const auto route =
      why_not.empty() ? FindRoute(archive_, FindPoints(archive_, reader_, options_.point_in_time),
                                  anchor, why_not)
                      : std::nullopt;
  if (!route) {
    throw Error(Reason::kPointOutOfReach,
                "nothing was changed, because the log cannot be applied to this dump: {}", why_not);
  }
  route_ = *route;
  const std::string_view source = anchor.is_mariadb ? "MariaDB" : kMysql;
  if (link.dialect().name() != source) {
    throw Error(
        Reason::kUnsupportedServer,
        "only {0} applies a binary log of {0}; restore there, and move the result to {1} by "
        "a dump",
        source, link.dialect().name());
  }
  const std::map<std::string, StoredTable> stored = ReadRun(link.control(), run);
  if (const auto own = stored.find(checkpoint_.id());
      own != stored.end() && !attempt.retry_state().restart)
    stage_ = own->second.stage;
  // A later end of the archive is new work, as a newer dump is. A run with an ID stays done.
  if (is_done() && run.run_id.empty() && options_.point_in_time.until == kLatestPoint &&
      checkpoint_.ReadPosition(link.control(), kEndSlot) != HashOfEnd()) {
    Forget();
    attempt.retry_state().restart = true;
  }
}

int64_t LogReplay::HashOfEnd() const {
  return std::stoll(Checksum::Of(route_.end.position.Text()).substr(0, 15), nullptr, 16);
}

RestoredSchema LogReplay::NewSchema() {
  const NameCase name_case(link_.control());
  const auto charset_of = [this](uint64_t collation) {
    const std::vector<std::string> row = link_.control().FirstRow(fmt::format(
        "SELECT CHARACTER_SET_NAME FROM information_schema.COLLATIONS WHERE ID = {}", collation));
    // MariaDB lists no ID for the collations of several character sets, all of which are Unicode's.
    return row.empty() ? "utf8mb4" : row[0];
  };
  return {manifest_,
          filter_,
          options_,
          {[name_case](const TableName& name) { return name_case.Fold(name); }, charset_of},
          [this](const TableName& name) -> std::optional<std::vector<Reference>> {
            const auto found = references_.find(name);
            return found == references_.end() ? std::nullopt : std::optional(found->second);
          }};
}

void LogReplay::Check(DumpLoader& loader) {
  for (const DumpedTable& table : manifest_.tables) {
    references_[table.name] =
        ReferencesIn(Tokenize(loader.ReadCreateStatement(table.schema)), table.name.database);
  }
  RestoredSchema schema = NewSchema();
  LogSurvey survey;
  transactions_ = WalkRoute(archive_, reader_, route_, schema, survey);
  work_ = survey.stored;
  RequireRoomForEvent(link_, survey);
  if (!survey.format.empty())
    SendFormat(*link_.server().Connect(kMiB, attempt_.stop()), survey.format);
  if (!has_begun()) CheckTarget(schema, loader);
}

void LogReplay::CheckTarget(const RestoredSchema& schema, DumpLoader& loader) {
  Connection& connection = link_.control();
  if (ReadVariable(connection, "slave_run_triggers_for_rbr").value_or("NO") != "NO") {
    throw Error(
        Reason::kUnsupportedServer,
        "nothing was changed, because the server would run triggers for rows that they have "
        "run for; set slave_run_triggers_for_rbr to NO");
  }
  const Renamer renamer(options_.rename);
  const std::vector<std::string> existing = ListDatabases(connection);
  for (const DumpedDatabase& database : manifest_.databases) {
    const std::string name = renamer.Database(database.name);
    if (!schema.inherited_from().contains(database.name) ||
        !std::ranges::binary_search(existing, name) ||
        CollationsIn(Tokenize(loader.ReadCreateStatement(database.schema))) ==
            CollationsIn(
                Tokenize(connection.FirstRow("SHOW CREATE DATABASE " + QuoteName(name)).at(1))))
      continue;
    throw Error(Reason::kUnsupportedSchema,
                "nothing was changed, because the log creates tables in {}, which has another "
                "default collation than in the dump; alter it, or restore into a new database",
                name);
  }
  for (const DumpedObject& dumped : manifest_.objects) {
    const Object object = renamer.Destination(dumped.object);
    if (object.kind != ObjectKind::kEvent || options_.if_exists == IfExists::kSwap ||
        !IsSelected(dumped.object, filter_) || !IsEventEnabled(connection, object))
      continue;
    throw Error(Reason::kTableExists,
                "nothing was changed, because {} is enabled, and could change the tables while the "
                "log is applied; disable it first",
                object.Display());
  }
  FindTakenNames(schema);
  RequireNoOutsideChildren(schema);
}

void LogReplay::FindTakenNames(const RestoredSchema& schema) {
  Connection& connection = link_.control();
  std::map<std::string, std::vector<Object>> objects;
  taken_.clear();
  for (const SchemaObject& added : schema.additions()) {
    const auto [entry, is_new] = objects.try_emplace(added.name.database);
    if (is_new) entry->second = ListObjects(connection, link_.dialect(), added.name.database);
    const auto object = std::ranges::find_if(entry->second, [&](const Object& each) {
      return added.IsRelation()
                 ? !IsStoredProgram(each.kind) && each.name == added.name
                 : each.kind == added.kind && EqualsIgnoringCase(each.name.table, added.name.table);
    });
    if (object != entry->second.end()) {
      taken_.push_back(SchemaObject::Of(*object));
    } else if (added.IsRelation() && FindTable(connection, link_.dialect(), added.name)) {
      taken_.push_back({.name = added.name});
    }
  }
  if (options_.if_exists == IfExists::kReplace) return;
  Refusals refusals;
  for (const SchemaObject& taken : taken_)
    refusals.Add(TableAction::kRefuseExisting, taken.Display());
  refusals.ThrowIfAny();
}

// A cascade would reach them too.
void LogReplay::RequireNoOutsideChildren(const RestoredSchema& schema) {
  std::set<std::string> databases;
  for (const TableName& table : schema.cascading()) databases.insert(table.database);
  std::set<TableName> own = schema.Tables();
  const Renamer renamer(options_.rename);
  for (const DumpedTable& table : manifest_.tables) {
    if (filter_.Matches(table.name)) own.insert(renamer.Table(table.name));
  }
  for (const SchemaObject& taken : taken_) own.insert(taken.name);
  for (const auto& [child, keys] : ListForeignKeys(link_.control(), databases)) {
    for (const ForeignKey& key : keys) {
      if (own.contains(child) || !schema.cascading().contains(key.parent)) continue;
      throw Error(
          Reason::kUnsupportedSchema,
          "nothing was changed, because the log's changes to {} would reach {}, which is not "
          "restored; restore that table too, or restore under another name",
          key.parent.Display(), child.Display());
    }
  }
}

std::vector<TableResult> LogReplay::DryRunResults() const {
  std::vector<TableResult> results;
  results.reserve(taken_.size());
  for (const SchemaObject& taken : taken_)
    results.push_back({taken.Display(), kWouldReplace, "the log creates it"});
  return results;
}

void LogReplay::Begin() {
  if (!has_begun()) checkpoint_.Remove(link_.control());
}

void LogReplay::Run(const std::function<void()>& verify) {
  if (is_done()) return;
  attempt_.tracker().SetStage("Replaying");
  Connection& connection = link_.control();
  if (!has_begun()) {
    for (const SchemaObject& taken : taken_) {
      ExecuteIn(connection, link_.dialect(), taken.name.database,
                fmt::format("DROP {} IF EXISTS {}", taken.Noun(), taken.name.Quoted()));
    }
    checkpoint_.Begin(connection, /*keeps_rows=*/false);
    checkpoint_.BeginLoading(connection, {0, 0, 0});
  }
  RestoredSchema schema = NewSchema();
  WorkerPool pool = attempt_.NewPool(1);
  pool.Submit([&](int /*worker*/) {
    Applier applier(attempt_, link_, checkpoint_);
    WalkRoute(archive_, reader_, route_, schema, applier);
    applier.Flush();
  });
  link_.Run(pool);
  Analyze(schema.Changed());
  verify();
  checkpoint_.SetPosition(connection, kEndSlot, HashOfEnd());
  AdvanceStages(connection, {&checkpoint_}, TableStage::kDone);
}

void LogReplay::Analyze(const std::vector<TableName>& tables) {
  if (options_.analyze == AnalyzePolicy::kSkip || tables.empty()) return;
  attempt_.tracker().SetStage("Analyzing");
  std::vector<AnalyzeTarget> targets;
  targets.reserve(tables.size());
  for (const TableName& table : tables) targets.push_back({table});
  const std::string failures =
      DescribeFailures(AnalyzeTables(attempt_, link_, {}, targets, [](const TableResult&) {}));
  if (failures.empty()) return;
  if (options_.analyze == AnalyzePolicy::kRequired) {
    throw Error(Reason::kAnalyzeFailed,
                "the log is applied, but {}; fix that and run the import again", failures);
  }
  attempt_.tracker().Note(fmt::format("The log is applied, but {}.", failures));
}

std::string LogReplay::Report() const {
  // An earlier attempt may have found another end of the archive.
  if (is_done()) return "";
  const PointInTime& wanted = options_.point_in_time;
  std::string point = wanted.before.empty() ? wanted.until : "just before " + wanted.before;
  if (point == kLatestPoint) point = FormatInstant(archive_.At(route_.end.chain.last).through);
  return fmt::format("{} {} of the log, up to {}",
                     options_.dry_run ? "It would then apply" : "Then it applied",
                     Count(transactions_, "transaction"), point);
}

}  // namespace headroom
