#include "engine/load/target/index_build.h"

#include <algorithm>
#include <array>

#include "engine/sql/dialect/in_database.h"

namespace headroom {
namespace {

constexpr const char* kBufferVariable = "innodb_ddl_buffer_size";

// A temporary file could not be created or written. The servers have many codes for that.
bool IsAboutTemporaryFiles(const SqlError& error) {
  constexpr std::array<unsigned, 8> kCodes = {1, 3, 1004, 1021, 1030, 1114, 1296, 1878};
  return std::ranges::find(kCodes, error.code()) != kCodes.end();
}

}  // namespace

IndexBuilds::IndexBuilds(ServerLink& link, Connection& connection, const Table& table,
                         TableSize size)
    : planner_(link.planner()),
      sorting_(link.dialect().ReadSorting(connection).value_or(IndexSorting())),
      may_set_buffer_(!link.server().IsSetByUser(kBufferVariable)),
      table_(table),
      size_(size) {}

Cost IndexBuilds::CostOf(const std::vector<Index>& indexes) const {
  return {planner_.NarrowCost().bytes +
          IndexBuildCost(SizesOf(indexes, table_), size_.rows, size_.bytes, sorting_)};
}

Bytes IndexBuilds::RetainedBy(const std::vector<Index>& indexes) const {
  constexpr Bytes kLeastEntry = 8;
  const int64_t buffered_rows = std::min(size_.rows, sorting_.buffer / kLeastEntry);
  const std::vector<IndexSize> sizes = SizesOf(indexes, table_);
  // Some of them may have room for the larger buffer where all together have none.
  return IndexBuildCost(sizes, buffered_rows, 0, sorting_) +
         LargeSortBufferCost(sizes, size_.rows, size_.bytes, sorting_);
}

// Most of the cost is files, which may be in memory. The room that is only assumed of a server with
// no known limit is no reason to do without them, though it has such a build run alone.
Bytes IndexBuilds::Needed(const std::vector<Index>& indexes) const {
  if (planner_.knows_server_limit() || sorting_.files_in_memory) return CostOf(indexes).bytes;
  return planner_.NarrowCost().bytes + IndexBuildCost(SizesOf(indexes, table_), 0, 0, sorting_);
}

Bytes IndexBuilds::Enlargement(const std::vector<Index>& indexes) const {
  const Bytes extra =
      LargeSortBufferCost(SizesOf(indexes, table_), size_.rows, size_.bytes, sorting_);
  return may_set_buffer_ && Needed(indexes) + extra <= planner_.room() ? extra : 0;
}

void IndexBuilds::Run(Session& session, const std::vector<Index>& indexes,
                      const std::function<void()>& build) const {
  const Bytes extra = Enlargement(indexes);
  const auto ticket = session.Admit({CostOf(indexes).bytes + extra});
  const bool enlarges =
      extra > 0 &&
      TrySet(session.connection(), fmt::format("{} = {}", kBufferVariable, kLargeSortBuffer));
  build();
  if (enlarges) TrySet(session.connection(), fmt::format("{} = DEFAULT", kBufferVariable));
}

// A server that may drop duplicates must be given no index that could find one.
bool CanAddRowByRow(const ServerLink& link, const std::vector<Index>& indexes) {
  return link.traits().copies_to_add_index && (!link.traits().copy_sorts_unless_ignoring ||
                                               std::ranges::none_of(indexes, &Index::unique));
}

void AddIndexes(Attempt& attempt, ServerLink& link, Connection& connection, const TableName& table,
                const std::vector<Index>& indexes, bool sorts) {
  std::vector<std::string> additions;
  additions.reserve(indexes.size());
  for (const Index& index : indexes) additions.push_back("ADD " + index.definition);
  const std::string change = fmt::format("TABLE {} {}", table.Quoted(), fmt::join(additions, ", "));
  const InDatabase in_database(connection, link.dialect(), table.database);
  const bool can_copy = CanAddRowByRow(link, indexes);
  if (sorts || !can_copy) {
    try {
      connection.Execute("ALTER " + change);
      return;
    } catch (const SqlError& error) {
      if (!can_copy || !IsAboutTemporaryFiles(error)) throw;
      attempt.tracker().Note(
          "The server's temporary folder (tmpdir) is too small to sort an index in, so it is "
          "built row by row, which is slower.");
    }
  }
  connection.Execute(fmt::format("ALTER {}{}, ALGORITHM = COPY",
                                 link.traits().copy_sorts_unless_ignoring ? "IGNORE " : "",
                                 change));
}

}  // namespace headroom
