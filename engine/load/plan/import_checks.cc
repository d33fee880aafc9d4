#include "engine/load/plan/import_checks.h"

#include <algorithm>

namespace headroom {

void RequireMatches(const std::vector<std::string>& databases, const std::vector<TableName>& tables,
                    bool has_program, const TableFilter& filter, const Renamer& renamer,
                    const std::vector<std::string>& excused) {
  renamer.RequireAllUsed(databases, tables);
  const std::optional<std::string> miss = filter.FindMiss(databases, tables, excused);
  const auto matches = [&](const TableName& name) { return filter.Matches(name); };
  if (!miss && (has_program || std::ranges::any_of(tables, matches))) return;
  throw Error(Reason::kNoTablesMatched,
              "{} matches no table in the dump, which holds the databases {}; a filter names "
              "them as dumped, before any rename",
              miss.value_or(filter.description()), ListSome(databases, 10));
}

void RequireRoomFor(const TableName& destination, const ImportRun& run) {
  if (destination.database == kCheckpointSchema) {
    throw Error(Reason::kInvalidSpec, "{} holds Headroom's checkpoints; rename to another database",
                kCheckpointSchema);
  }
  if (destination == run.TablesTable() || destination == run.FilesTable() ||
      destination == run.IndexesTable() || destination == run.RejectsTable()) {
    throw Error(Reason::kInvalidSpec,
                "the dump has a table of the same name as one of the checkpoint's in {}; choose "
                "another checkpoint schema",
                run.schema);
  }
}

void RequireSuited(Content content, IfExists if_exists) {
  if (content == Content::kData && ForLoadedTable(if_exists) == IfExists::kReplace) {
    throw Error(Reason::kInvalidSpec,
                "an import of data alone cannot replace or swap tables; use ifExists Truncate");
  }
  if (content == Content::kSchema && if_exists == IfExists::kTruncate) {
    throw Error(Reason::kInvalidSpec,
                "an import of the schema alone has no rows to put into truncated tables; use "
                "ifExists Append to keep them, or Replace");
  }
}

}  // namespace headroom
