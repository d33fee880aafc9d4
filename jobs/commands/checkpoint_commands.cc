#include "jobs/commands/checkpoint_commands.h"

#include "engine/load/checkpoint/checkpoint_runs.h"
#include "engine/sql/server.h"
#include "jobs/input/requests.h"

namespace headroom {
namespace {

std::unique_ptr<Connection> Connect(const Invocation& invocation) {
  return Server(RequestFromFlags(invocation).endpoint, {}, {}).Connect(kMiB, {});
}

}  // namespace

void ListCheckpoints(const Invocation& invocation, LogFormat format) {
  constexpr std::string_view kLine = "{:12}  {:10}  {:>11}  {:>13}  {:20}  {:12}  {}\n";
  const std::vector<RunSummary> runs =
      ListRuns(*Connect(invocation), invocation.spec.import.checkpoint_schema);
  if (format == LogFormat::kText)
    fmt::print(kLine, "ID", "STATE", "TABLES", "ROWS", "UPDATED", "RUN ID", "DATABASES");
  for (const RunSummary& each : runs) {
    if (format == LogFormat::kJson) {
      fmt::print("{}\n", ToLine({{"event", "checkpoint"},
                                 {"id", each.id},
                                 {"fingerprint", each.run.fingerprint},
                                 {"runID", each.run.run_id},
                                 {"databases", each.databases},
                                 {"finished", each.finished},
                                 {"tablesDone", each.tables_done},
                                 {"tablesTotal", each.tables},
                                 {"rows", each.rows},
                                 {"updatedAt", each.updated_at}}));
      continue;
    }
    fmt::print(kLine, each.id, each.finished ? "finished" : "unfinished",
               fmt::format("{}/{}", each.tables_done, each.tables), each.rows, each.updated_at,
               each.run.run_id.empty() ? "-" : Printable(each.run.run_id),
               Printable(ListSome({each.databases.begin(), each.databases.end()})));
  }
}

std::string RemoveCheckpoints(const Invocation& invocation) {
  RemoveRuns(*Connect(invocation), invocation.spec.import.checkpoint_schema, invocation.run_ids,
             invocation.force);
  return "Removed the checkpoints of " + Count(std::ssize(invocation.run_ids), "run");
}

}  // namespace headroom
