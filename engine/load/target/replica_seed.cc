#include "engine/load/target/replica_seed.h"

#include <algorithm>

namespace headroom {
namespace {

std::string WhyNotWhole(const JobRequest& request, const Manifest& manifest) {
  const ImportOptions& options = request.import;
  if (!request.tables.empty() || !options.rename.empty() || options.skip_unsupported ||
      !options.collations.empty() || options.if_exists != IfExists::kFail)
    return "the import has tables, rename, collations, skipUnsupported or ifExists";
  if (!manifest.filter)
    return "the dump does not say what it selected, as only those of this release do";
  if (manifest.content != Content::kAll)
    return fmt::format("its content is {}", NameOf(manifest.content));
  if (manifest.consistency == Consistency::kNone) return "the dump is not one snapshot";
  const TableFilter filter(*manifest.filter);
  const auto excludes = [](const std::string& rule) {
    return rule.starts_with('!') && !rule.ends_with(".*");
  };
  if (std::ranges::any_of(*manifest.filter, excludes) ||
      !std::ranges::all_of(manifest.databases, [&](const DumpedDatabase& each) {
        return filter.MatchesWhole(each.name);
      }))
    return "the dump has only some tables of a database";
  for (const DumpedTable& table : manifest.tables) {
    if (!table.where.empty()) return "the dump has only some rows of " + table.name.Display();
  }
  if (manifest.IsPartial()) return "the dump lacks " + DescribeOmissions(manifest.omissions);
  if (std::ranges::count(manifest.omit, Omit::kHiddenTables) > 0)
    return "the dump was allowed to lack hidden tables";
  const auto late = std::ranges::find(manifest.tables, false, &DumpedTable::consistent);
  if (late == manifest.tables.end()) return "";
  return fmt::format("the rows of {} may be later than the snapshot", late->name.Display());
}

}  // namespace

void CheckSeed(Attempt& attempt, ServerLink& link, const Manifest& manifest, bool has_begun) {
  if (const std::string why = WhyNotWhole(attempt.request(), manifest); !why.empty())
    throw Error(Reason::kInvalidSpec,
                "seedReplica (--seed-replica) takes only all of a whole dump, and {}", why);
  if (!manifest.binlog || manifest.dialect != link.dialect().name()) {
    throw Error(Reason::kInvalidSpec,
                "seedReplica (--seed-replica) needs a dump of {} that records its position in the "
                "binary log; headroom inspect shows what this one has",
                link.dialect().name());
  }
  const std::string history = link.dialect().ReadGtidHistory(link.control());
  if (!history.empty() && !(has_begun && history == manifest.binlog->gtid_set)) {
    throw Error(Reason::kInvalidSpec,
                "seedReplica (--seed-replica) needs a server with no GTID history, and this one "
                "has {}; use a new server, or reset its history yourself",
                Abbreviate(history, 200));
  }
  if (!manifest.filter->empty()) {
    attempt.tracker().Note(
        "The dump selected its databases by name. If the source has others, give the replica a "
        "filter that leaves them out.");
  }
}

std::string FinishSeed(ServerLink& link, const Manifest& manifest) {
  const BinlogPosition& position = manifest.binlog.value();
  const Dialect& dialect = link.dialect();
  const bool by_gtid = !position.gtid_set.empty();
  if (by_gtid && dialect.ReadGtidHistory(link.control()).empty())
    dialect.SetGtidHistory(link.control(), position.gtid_set);
  const SourcePosition from = position.source.value_or(
      SourcePosition{.file = position.file, .position = position.position});
  return "To start replication, run: " + dialect.StartReplication(from, by_gtid);
}

}  // namespace headroom
