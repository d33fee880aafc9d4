find_library(CCTZ cctz REQUIRED)

headroom_library(headroom_sizing
  SOURCES base/clock.cc base/text.cc base/time_zone.cc base/window.cc
          sizing/costs.cc sizing/deal.cc sizing/json_cost.cc sizing/plan.cc sizing/quantity.cc
          sizing/retry.cc sizing/table_costs.cc
  PUBLIC fmt::fmt ${CCTZ})

headroom_library(headroom_governor
  SOURCES governor/admission.cc governor/ramp.cc governor/rate_limit.cc governor/retention.cc
          governor/worker_pool.cc
  PUBLIC headroom_sizing Threads::Threads)

find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pugixml REQUIRED)
find_package(Snappy REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(MYSQL REQUIRED IMPORTED_TARGET mysqlclient)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
# re2.pc asks for C++11.
set_property(TARGET PkgConfig::RE2 PROPERTY INTERFACE_COMPILE_OPTIONS "")

headroom_library(headroom_engine
  SOURCES
    analyze/analyze_job.cc analyze/analyzer.cc analyze/table_shares.cc analyze/watchdog.cc
    dump/block_watch.cc dump/chunk_files.cc dump/chunk_reader.cc dump/chunker.cc
    dump/closed_ranges.cc dump/dump_crew.cc dump/dump_job.cc dump/folder_claim.cc
    dump/held_tables.cc dump/inventory.cc dump/journal.cc dump/lock_stack.cc
    dump/locked_snapshot.cc dump/object_dumps.cc
    dump/queries.cc dump/range_cutter.cc dump/row_rules.cc dump/snapshot.cc
    dump/snapshot_keeping.cc
    dump/span_entries.cc dump/stray_statements.cc dump/table_dumps.cc dump/table_locks.cc
    dump/write_barrier.cc
    dump/spread/folder.cc dump/spread/prepare.cc dump/spread/shard_job.cc dump/spread/share.cc
    dump/spread/splitter.cc dump/spread/units.cc
    job/alarm.cc job/context.cc job/heartbeat.cc job/job.cc job/pool_governor.cc
    job/replica_watch.cc job/server_capacity.cc job/server_memory.cc
    job/session.cc job/standstill.cc job/throttle.cc job/tracker.cc
    memory/budget.cc memory/cgroup.cc
    sql/accounts.cc sql/catalog.cc sql/connection.cc sql/dialect.cc sql/grants.cc sql/login.cc
    sql/mariadb_dialect.cc sql/mysql_dialect.cc sql/objects.cc sql/quote.cc sql/server.cc
    sql/sql_error.cc sql/streamed_statement.cc sql/table.cc sql/table_filter.cc sql/tokens.cc
    sql/table_parts.cc sql/tidb/definition.cc
    sql/tidb/facts.cc sql/tidb/history.cc sql/tidb/sample.cc sql/tidb/settings.cc
    sql/tidb/status_port.cc sql/tidb/tables.cc sql/tidb/tidb_dialect.cc
    verify/row_comparison.cc verify/row_digest.cc verify/value_hash.cc verify/verify_job.cc
  PUBLIC headroom_governor PkgConfig::XXHASH
  PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog CURL::libcurl OpenSSL::Crypto PkgConfig::MYSQL
          PkgConfig::RE2 PkgConfig::ZSTD pugixml::pugixml Snappy::snappy ZLIB::ZLIB)
add_subdirectory(csv)
add_subdirectory(format)
add_subdirectory(import)
add_subdirectory(script)
add_subdirectory(series)
add_subdirectory(storage)
