#include "engine/sql/dialect/tidb/settings.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

namespace headroom::tidb {
namespace {

// An optimistic transaction that the server retries, or one that it splits, can repeat a batch.
constexpr auto kExactSettings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"tidb_txn_mode", "'pessimistic'"},
    {"tidb_retry_limit", "0"},
    {"tidb_batch_commit", "0"},
    {"tidb_batch_insert", "0"},
    {"tidb_dml_batch_size", "0"},
    {"tidb_dml_type", "'standard'"},
    {"tidb_constraint_check_in_place_pessimistic", "1"},
    {"tidb_enable_noop_functions", "0"},
    {"tidb_low_resolution_tso", "0"},
});

constexpr auto kReadsThePast =
    std::to_array<std::string_view>({"tidb_snapshot", "tx_read_ts", "tidb_read_staleness",
                                     "tidb_read_consistency", "tidb_enable_external_ts_read"});

// Some builds take these in SET SESSION, from any account, and apply them to every session.
constexpr auto kInstanceWide =
    std::to_array<std::string_view>({"ddl_slow_threshold",
                                     "max_connections",
                                     "tidb_check_mb4_value_in_utf8",
                                     "tidb_enable_collect_execution_info",
                                     "tidb_enable_ddl",
                                     "tidb_enable_legacy_instance_scope",
                                     "tidb_enable_slow_log",
                                     "tidb_enable_stats_owner",
                                     "tidb_expensive_query_time_threshold",
                                     "tidb_expensive_txn_time_threshold",
                                     "tidb_force_priority",
                                     "tidb_general_log",
                                     "tidb_log_file_max_days",
                                     "tidb_memory_usage_alarm_ratio",
                                     "tidb_pprof_sql_cpu",
                                     "tidb_query_log_max_len",
                                     "tidb_record_plan_in_slow_log",
                                     "tidb_server_memory_limit",
                                     "tidb_server_memory_limit_gc_trigger",
                                     "tidb_slow_log_threshold"});

// One at a time: a session's requests then hold one response, and ANALYZE one sample.
constexpr auto kConcurrencies = std::to_array<const char*>(
    {"tidb_distsql_scan_concurrency", "tidb_executor_concurrency", "tidb_build_stats_concurrency",
     "tidb_build_sampling_stats_concurrency", "tidb_analyze_distsql_scan_concurrency",
     "tidb_analyze_partition_concurrency", "tidb_merge_partition_stats_concurrency"});

}  // namespace

Traits TraitsOf(const Facts& facts) {
  const bool session_entry_limit = facts.Has("tidb_txn_entry_size_limit");
  Traits traits{
      // Go frees late, so each figure is about twice what is live.
      .costs = {.dump_buffers = 24,
                .import_buffers = 128,
                .wide_row_factor = 4,
                .open_table = 16 * kKiB,
                .retains_memory = false,
                .analyzes_by_itself = true},
      .danger_zone = 128 * kMiB,
      .least_baseline = 256 * kMiB,
      .largest_row = facts.entry_limit,
      .largest_row_fix = session_entry_limit
                             ? "raise the session variable tidb_txn_entry_size_limit (--param)"
                             : "raise performance.txn-entry-size-limit in its configuration",
      .quota_variable = "tidb_mem_quota_query",
      .index_is_usable = "IS_VISIBLE = 'YES'",
      .subquery_settings = "cte_max_recursion_depth = 4294967295, tidb_mem_quota_apply_cache = 0",
      .kill_query = "KILL TIDB QUERY",
      .kill_reaches_every_instance = facts.global_kill,
      .has_instances = true,
      .streams_rows = false,
      .ranges_on_any_number = true,
      .named_locks = facts.named_locks,
      .analyze_samples_rows = true,
      .caches_named_tables = facts.Has("tidb_schema_cache_size"),
      .merges_creations = facts.Is("tidb_enable_fast_create_table", "ON"),
      .unreliable_load_data = true,
      .inserts_locally = false,
      .region_sample = "TABLESAMPLE REGIONS()",
      .indexed_catalog = false,

      .check_constraints = facts.Is("tidb_enable_check_constraint", "ON"),
      .sequences = true,
      .prints_utf8mb3 = false,
      .keeps_client_charset = false,
      .json_numbers = JsonNumbers::kDoubles,
      .temporary_tables_on_disk = false,

      .stored_programs = false,
      .warns_of_invalid_views = false,
      .latin1_is_bytes = true,
      .misreads_bit_strings = true,
      .warns_of_ignored_clauses = true,
      .copies_to_add_index = false,
      .runs_all_versioned_comments = true,
      .memory_fix =
          fmt::format("let it reach the status port {} on the same host", facts.status_port),
      .staleness_grant = "SELECT on mysql.stats_meta and mysql.stats_histograms",
      .shared_foreign_key_names = false,
      .rename_follows_constraints = false,
      // Both came with v6.1.
      .swaps_tables = facts.named_locks,
      .references_need_grant = true};
  // By default the guard stands at 80% of what the server sees.
  if (facts.guard) traits.own_limit = *facts.guard / 4 * 5;
  if (session_entry_limit && !facts.Is("tidb_txn_entry_size_limit", "0")) {
    traits.largest_row = ParseInteger(facts.variables.at("tidb_txn_entry_size_limit"));
  }
  return traits;
}

std::vector<std::string> FixedSettings(const Facts& facts) {
  std::vector<std::string> settings = {
      "max_execution_time = 0", "allow_auto_random_explicit_insert = 1",
      "tidb_idle_transaction_timeout = 0",
      // Makes the server refuse an instance's variable in SET SESSION, whatever its name.
      "tidb_enable_legacy_instance_scope = 0"};
  for (const auto& [name, value] : kExactSettings) {
    if (facts.Has(std::string(name))) settings.push_back(fmt::format("{} = {}", name, value));
  }
  return settings;
}

SessionVariables SettingsFor(const Facts& facts, const Plan& plan) {
  SessionVariables settings = {
      {"tidb_enable_paging", "ON"},
      {"tidb_max_paging_size", std::to_string(plan.buffer_bytes / 256)},
      {"tidb_max_chunk_size", std::to_string(plan.buffer_bytes / kKiB)},
      {"tidb_enable_reuse_chunk", "OFF"},        // A reused chunk pins its last response.
      {"tidb_enable_rate_limit_action", "OFF"},  // It lets a scan run past the quota.
      {"tidb_enable_async_merge_global_stats", "ON"}};
  for (const char* name : kConcurrencies) settings[name] = "1";
  if (!facts.Has("tidb_analyze_distsql_scan_concurrency")) {
    settings["tidb_index_serial_scan_concurrency"] = "1";
  }
  if (LeaksThroughChunkRpc(facts)) settings["tidb_enable_chunk_rpc"] = "OFF";
  std::erase_if(settings, [&](const auto& setting) { return !facts.Has(setting.first); });
  return settings;
}

// No probe shows the leak. It was fixed in v5.4.1 and v6.0.0, and the variable came after both.
bool LeaksThroughChunkRpc(const Facts& facts) {
  return !facts.Has("tidb_mem_quota_analyze") &&
         !RE2::FullMatch(facts.release, R"(v?(5\.4\.[1-9]\d*|6\.0\.\d+))");
}

bool DecidesExactness(std::string_view variable) {
  return std::ranges::count(kReadsThePast, variable) > 0 ||
         std::ranges::any_of(kExactSettings, [&](auto fixed) { return fixed.first == variable; });
}

bool ChangesTheInstance(std::string_view variable) {
  return std::ranges::count(kInstanceWide, variable) > 0;
}

}  // namespace headroom::tidb
