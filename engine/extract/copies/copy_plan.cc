#include "engine/extract/copies/copy_plan.h"

#include <algorithm>

#include "engine/base/row_values.h"
#include "engine/extract/chunks/row_rules.h"
#include "engine/extract/copies/subset.h"
#include "engine/mask/mask_rules.h"
#include "engine/mask/masker.h"
#include "engine/mask/suggestions.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

constexpr size_t kShortestMaskKey = 16;
// Servers allocate up to half of this for even an empty set, and a statement may have hundreds.
constexpr Bytes kLargestSet = 1 * kMiB;

TableDemands DemandsOf(Connection& connection, const Table& table) {
  return ReadTableDemands(ShowCreateTable(connection, table.name), table.name.database);
}

// The catalog may hide a table's keys from an account that can only read it.
std::vector<Link> ReadLinks(const DumpOptions& options, Connection& connection,
                            std::span<const Table> tables) {
  std::vector<std::vector<ForeignKey>> keys;
  for (const Table& table : tables) keys.push_back(DemandsOf(connection, table).foreign_keys);
  return FindLinks(tables, keys, options.references);
}

SubsetOptions SubsetOptionsFor(Connection& connection, const Traits& traits,
                               const std::string& timestamp) {
  constexpr unsigned kLogicalBits = 18;  // Above them, a timestamp counts milliseconds.
  const std::optional<int64_t> moment = ParseInteger(timestamp);
  SubsetOptions options{moment ? (*moment >> kLogicalBits) / 1000
                               : connection.Integer("SELECT UNIX_TIMESTAMP()")};
  if (traits.streams_rows) options.largest_set = kLargestSet;
  return options;
}

}  // namespace

void CheckCopyOptions(const DumpOptions& options, const std::string& mask_key) {
  const auto require = [](bool holds, std::string_view message) {
    if (!holds) throw Error(Reason::kInvalidSpec, "{}", message);
  };
  const MaskRules rules(options.mask.rules);
  CheckReferences(options.references);
  require(options.IsMasked() || mask_key.empty(),
          "there is a key for masks and no rule; name the rules with --mask");
  require(mask_key.size() >= kShortestMaskKey ||
              std::ranges::none_of(options.mask.rules, IsKeyed, &MaskRule::kind),
          "these masks need a secret key of at least 16 bytes, in mask.keySecretRef "
          "(--mask-key-file); openssl rand -hex 32 makes one");
  require(!options.IsMasked() || !options.users,
          "users (--users) would put real accounts and their passwords' hashes into a masked dump; "
          "remove it");
  require(!options.drop_orphans || !options.where.empty(),
          "dropOrphans (--drop-orphans) passes conditions on to child tables, and there is none; "
          "add where");
  require(options.references.empty() || options.drop_orphans || options.IsMasked(),
          "references (--reference) are only for dropOrphans and mask; add one of those");
}

CopyPlan PlanCopy(const DumpOptions& options, Connection& connection, const Traits& traits,
                  const std::string& timestamp, std::span<Table> tables) {
  RowRules(options.where).Apply(tables);
  TryConditions(connection, tables);
  CopyPlan plan;
  for (const Table& table : tables) plan.shown_conditions.push_back(table.where);
  if (!options.drop_orphans && !options.IsMasked()) return plan;
  const std::vector<Link> links = ReadLinks(options, connection, tables);
  if (options.drop_orphans) {
    DropOrphans(tables, links, SubsetOptionsFor(connection, traits, timestamp));
    TryConditions(connection, tables);
  }
  for (size_t i = 0; i < tables.size(); ++i) {
    std::string& shown = plan.shown_conditions[i];
    // A condition may spell out a real value.
    if (options.IsMasked() && !shown.empty()) shown = "(a condition holds)";
    if (tables[i].where_cost > 0)
      shown += fmt::format("{}(its parents are dumped)", shown.empty() ? "" : " AND ");
  }
  if (!options.IsMasked()) return plan;
  const auto first_row = [&](const std::string& query) {
    try {
      return connection.FirstRow(query);
    } catch (const SqlError& error) {
      if (error.ended_connection()) throw;
      return std::vector<std::string>();
    }
  };
  plan.probes = PlanMasks(options.mask.rules, tables, links,
                          {[&](const Table& table) { return DemandsOf(connection, table); },
                           first_row, traits.latin1_is_bytes});
  return plan;
}

std::string WithoutQuotes(const SqlError& error) {
  std::string text = ShowRowValues(error.what());
  const size_t quote = text.find_first_of("'\"");
  if (quote == std::string::npos || error.reason() == Reason::kAccessDenied) return text;
  return fmt::format("{}... (error {})", text.substr(0, quote), error.code());
}

void BoundSubqueries(Connection& connection, const Traits& traits) {
  if (!traits.subquery_settings.empty())
    connection.Execute("SET SESSION " + traits.subquery_settings);
  if (traits.streams_rows)
    connection.Execute(fmt::format("SET SESSION tmp_table_size = {}", kLargestSet));
}

void RunProbes(Attempt& attempt, ServerLink& link, std::span<const MaskProbe> probes) {
  if (probes.empty()) return;
  const auto connection = link.ConnectAside(attempt.stop());
  if (!link.traits().nested_loop_setting.empty())
    connection->Execute("SET SESSION " + link.traits().nested_loop_setting);
  BoundSubqueries(*connection, link.traits());
  // No worker runs yet, so a plan of many threads is no reason for a small quota.
  const Bytes quota =
      std::max(link.plan().session_quota, std::min(link.plan().server_room, kLeastControlQuota));
  for (const auto& [query, problem, where_cost] : probes) {
    link.server().SetQuota(*connection, quota + where_cost);
    try {
      if (connection->FirstRow(query).empty()) continue;
    } catch (const SqlError& error) {
      throw Error(error.reason(), "cannot check the rows to be masked: {}", WithoutQuotes(error));
    }
    throw Error(Reason::kInvalidSpec, "nothing was dumped, because {}", problem);
  }
}

std::vector<MaskRule> SuggestMissingRules(const JobRequest& request, const std::stop_token& stop) {
  const Server server(request.endpoint, request.session_variables, stop);
  const auto connection = server.Connect(kLongestDefinition, stop);
  std::vector<Table> tables =
      ListTables(*connection, server.dialect(), TableFilter(request.tables), TableDetail::kNames)
          .tables;
  DescribeTables(*connection, server.dialect(), tables);
  std::vector<TableDemands> demands;
  std::vector<std::vector<ForeignKey>> keys;
  keys.reserve(tables.size());
  for (const Table& table : tables)
    keys.push_back(demands.emplace_back(DemandsOf(*connection, table)).foreign_keys);
  return SuggestRules(tables, demands, FindLinks(tables, keys, {}), request.dump.mask.rules);
}

}  // namespace headroom
