#include "engine/load/target/index_build.h"

#include <algorithm>
#include <array>

#include "engine/sql/dialect/in_database.h"

namespace headroom {
namespace {

// A temporary file could not be created or written. The servers have many codes for that.
bool IsAboutTemporaryFiles(const SqlError& error) {
  constexpr std::array<unsigned, 8> kCodes = {1, 3, 1004, 1021, 1030, 1114, 1296, 1878};
  return std::ranges::find(kCodes, error.code()) != kCodes.end();
}

}  // namespace

Cost BuildCost(ServerLink& link, Connection& connection, const std::vector<Index>& indexes,
               const Table& table, TableSize size) {
  const std::optional<IndexSorting> sorting = link.dialect().ReadSorting(connection);
  return {link.planner().NarrowCost().bytes + IndexBuildCost(SizesOf(indexes, table), size.rows,
                                                             size.bytes,
                                                             sorting.value_or(IndexSorting()))};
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
