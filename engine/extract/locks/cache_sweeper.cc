#include "engine/extract/locks/cache_sweeper.h"

#include <utility>
#include <vector>

namespace headroom {

void CacheSweeper::AfterOpening(Connection& connection, const Table& table) {
  const std::string& query = link_.traits().locking.open_cheap_tables;
  const Planner& planner = link_.planner();
  if (query.empty() || !planner.IsAtFloor() || std::exchange(last_opened_, &table) == &table)
    return;
  if (!sweep_) sweep_.emplace(planner.costs().table_caches.value().first_session);
  if (!sweep_->IsDueAfter(table.shape, planner.table_load().per_session)) return;
  const std::vector<std::string_view> queries(sweep_->entries() / 4 + 1, query);
  connection.Execute(fmt::to_string(fmt::join(queries, " UNION ALL ")));
}

}  // namespace headroom
