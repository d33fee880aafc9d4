#include <algorithm>

#include "engine/sql/catalog/catalog.h"
#include "engine/sql/client/variables.h"
#include "engine/sql/dialect/tidb/definition.h"
#include "engine/sql/dialect/tidb/definition_fit.h"
#include "engine/sql/dialect/tidb/history.h"
#include "engine/sql/dialect/tidb/population.h"
#include "engine/sql/dialect/tidb/settings.h"
#include "engine/sql/dialect/tidb/status_port.h"
#include "engine/sql/dialect/tidb/tables.h"

namespace headroom {
namespace {

constexpr Bytes kUnseenBaseline = 512 * kMiB;
// All that it is known to hold. Its heap also counts garbage, and pages that were never touched.
constexpr Bytes kIdleMemory = 32 * kMiB;

class TidbDialect final : public Dialect {
 public:
  TidbDialect(tidb::Facts facts, const Endpoint& endpoint)
      : Dialect(tidb::TraitsOf(facts)),
        facts_(std::move(facts)),
        status_port_(endpoint.socket.empty() ? endpoint.host : "localhost", facts_.status_port) {}

  std::string_view name() const override { return kTidb; }
  const History* history() const override { return &history_; }

  std::vector<std::string> SessionSettings() const override { return tidb::FixedSettings(facts_); }
  // It has no gap locks, and at this level a statement needs no timestamp of its own.
  void PrepareToLoad(Connection& connection) const override {
    connection.Execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  }
  SessionVariables PlanSettings(const Plan& plan) const override {
    return tidb::SettingsFor(facts_, plan);
  }

  std::string WhyQuotaIsVoid(Connection& /*connection*/) const override {
    if (!facts_.quota_only_logs && !facts_.Is("tidb_mem_oom_action", "LOG")) return "";
    return "The server only logs a session that passes its quota; set its OOM action to CANCEL.";
  }

  // It has no buffer pool to estimate from, so this is what it holds at the start.
  Bytes BaselineMemory(Connection& connection) const override {
    return std::max(ReadMemory(connection).value_or(kUnseenBaseline),
                    traits().least_baseline.value_or(0));
  }

  Bytes SettledMemory(Connection& /*connection*/) const override { return kIdleMemory; }

  std::optional<MemoryUse> MemoryInUse(Connection& connection, Bytes /*baseline*/) const override {
    const std::optional<Bytes> use = ReadMemory(connection);
    return use ? std::optional(MemoryUse{*use, *use}) : std::nullopt;
  }

  ServerCosts ReadCosts(Connection& /*connection*/) const override { return traits().costs; }

  void ChooseKeys(Connection& connection, std::span<Table> tables,
                  const std::string& condition) const override {
    tidb::ChooseKeys(connection, tables, condition);
  }

  std::string RepairDefinition(std::string create) const override {
    return tidb::EscapeBackslashes(create);
  }

  FittedDefinition FitTable(std::string create, const KnowsCollation& knows) const override {
    return tidb::FitTable(create, knows, traits().check_constraints);
  }

  FittedDefinition FitDatabase(std::string create, const KnowsCollation& knows) const override {
    return tidb::FitDatabase(create, knows);
  }

  // Its latin1 holds whatever bytes it is sent, so only another TiDB's are right as they are.
  bool NeedsLatin1Transcoded(std::string_view source) const override { return source != name(); }

  // Only the definition shows that.
  bool HasRandomKey(Connection& connection, const TableName& table) const override {
    return Contains(ShowCreateTable(connection, table), " AUTO_RANDOM(");
  }

  bool UsesPlacement(Connection& connection) const override {
    return ReadVariable(connection, "tidb_placement_mode") != "IGNORE";
  }

  void AdvanceSequence(Connection& connection, const TableName& sequence,
                       const std::string& last_value) const override {
    tidb::AdvanceSequence(connection, sequence, last_value);
  }

  std::vector<std::string> ListPolicies(Connection& connection,
                                        const std::vector<std::string>& databases) const override {
    return tidb::ListPolicies(connection, databases);
  }

  std::string ReadLastValue(Connection& connection, const TableName& sequence) const override {
    return tidb::ReadLastValue(connection, sequence);
  }

  std::optional<BinlogPosition> ReadBinlogPosition(Connection& /*connection*/) const override {
    return std::nullopt;
  }

  std::map<std::string, std::string> ListAttachments(Connection& connection,
                                                     const std::string& database) const override {
    std::map<std::string, std::string> attachments;
    connection.Query(
        "SELECT TABLE_NAME FROM information_schema.TIFLASH_REPLICA WHERE TABLE_SCHEMA = " +
            QuoteString(database),
        [&](const Row& row) { attachments.emplace(row[0], "the TiFlash replicas"); });
    return attachments;
  }

  std::string WhyPinned(Connection& connection, const TableName& table) const override {
    return FindTable(connection, *this, table) &&
                   Contains(ShowCreateTable(connection, table), " /* CACHED ON */")
               ? "it is cached; run ALTER TABLE ... NOCACHE first"
               : "";
  }

  bool HasUnfinishedDdl(Connection& connection, const TableName& table) const override {
    return tidb::HasUnfinishedDdl(connection, table);
  }

  // Its ADD INDEX runs in the background, outside any session's quota.
  std::optional<IndexSorting> ReadSorting(Connection& /*connection*/) const override {
    return std::nullopt;
  }

  void RebaseIds(Connection& connection, const TableName& table) const override {
    tidb::RebaseIds(connection, table);
  }

  std::map<std::string, double> ReadStaleness(Connection& connection,
                                              const std::string& database) const override {
    return tidb::ReadStaleness(connection, database);
  }

  Bytes AnalyzeMemory(const Plan& plan) const override { return plan.server_room; }

  // In a file, each value takes two bytes at least.
  bool MayOutgrowAnalyze(TableSize coming, Bytes memory) const override {
    return tidb::SampleRowCost(coming.bytes / 2, {1, coming.bytes}) > memory;
  }

  AnalyzeSteps PlanSmallAnalyze(const TableName& table, int64_t columns,
                                TableSize size) const override {
    const Bytes whole = size.rows * tidb::SampleRowCost(columns, size);
    return tidb::PlanSample(facts_, table, {columns, size}, {.memory = whole});
  }

  bool AnalyzeNeedsColumns(Connection& /*connection*/,
                           const AnalyzeRequest& /*request*/) const override {
    return false;
  }

  // A list of columns stays set on the table, in place of any other choice, so it is the last
  // resort.
  AnalyzeSteps PlanAnalyze(Connection& connection, const Table& table,
                           const AnalyzeRequest& request) const override {
    const auto [usual, fewest] = tidb::ListSampledColumns(connection, facts_, table.name);
    tidb::Population population =
        tidb::CountPopulation(connection, table.name, usual, request.coming);
    AnalyzeSteps steps = tidb::PlanSample(facts_, table.name, population, request);
    if (steps.cost <= std::max(request.memory, request.memory_alone) || fewest.empty() ||
        fewest.size() == usual.size())
      return steps;
    population = tidb::CountPopulation(connection, table.name, fewest, request.coming);
    population.only_columns = Table{.columns = fewest}.ColumnNames();
    return tidb::PlanSample(facts_, table.name, population, request);
  }

 private:
  std::optional<Bytes> ReadMemory(Connection& connection) const {
    if (facts_.memory_table.empty()) return status_port_.MemoryInUse();
    return tidb::kOutsideHeap +
           connection.Integer("SELECT MAX(MEMORY_CURRENT) FROM information_schema." +
                              facts_.memory_table);
  }

  tidb::Facts facts_;
  tidb::Timestamps history_;
  mutable tidb::StatusPort status_port_;
};

}  // namespace

std::unique_ptr<Dialect> MakeTidbDialect(Connection& connection, const Endpoint& endpoint) {
  std::optional<tidb::Facts> facts = tidb::Probe(connection);
  return facts ? std::make_unique<TidbDialect>(std::move(*facts), endpoint) : nullptr;
}

}  // namespace headroom
