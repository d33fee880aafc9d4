#include "engine/load/checkpoint/run_record.h"

#include "engine/load/checkpoint/replica_checkpoints.h"
#include "engine/storage/checksum.h"

namespace headroom {
namespace {

constexpr std::string_view kBegun = "begun";
constexpr std::string_view kFinished = "finished";

// A resource is the same run whichever dump it finds. A run ID at a terminal may be used with many.
std::string HashOfRequest(const JobRequest& request, const ImportRun& run) {
  std::vector<std::string> parts = {
      run.run_id, request.identity.name.empty() ? run.fingerprint : "", request.import.csv.table,
      std::string(NameOf(request.import.content)), request.import.users ? "users" : ""};
  parts.insert(parts.end(), request.tables.begin(), request.tables.end());
  for (const auto& [from, to] : request.import.rename) parts.push_back(QuoteNames({from, to}));
  return Checksum::Of(QuoteNames(parts));
}

}  // namespace

RunRecord::RunRecord(Attempt& attempt, ServerLink& link, const std::string& fingerprint)
    : attempt_(attempt),
      link_(link),
      run_(RunFor(attempt.request(), fingerprint)),
      is_resource_(!attempt.request().identity.name.empty()),
      request_(HashOfRequest(attempt.request(), run_)) {
  const JobRequest& request = attempt.request();
  if (run_.run_id.empty() || attempt.retry_state().restart) return;
  if (const std::optional<ImportRun> earlier = FindMark(kFinished)) {
    finished_ = true;
    if (earlier->fingerprint == run_.fingerprint || request.MeansLatest()) return;
    throw Error(
        Reason::kInvalidSpec,
        "an Import of this name has imported another dump into these tables, and never runs again; "
        "give this one another name or runID");
  }
  if (!is_resource_) return;
  // Checkpoints from before resources had marks do not say whose they are. The first resource that
  // they fit takes them, so that no import begins again under an upgrade.
  const ImportRun nameless{run_.fingerprint, request.identity.run_id, run_.schema};
  const std::optional<ImportRun> begun = FindMark(kBegun);
  if (begun ? begun->run_id == nameless.run_id : IsUnmarked(nameless)) run_ = nameless;
}

TableCheckpoint RunRecord::Mark(std::string_view kind) const {
  return {run_, {}, {"", fmt::format("{} {}", kind, request_)}};
}

std::optional<ImportRun> RunRecord::FindMark(std::string_view kind) const {
  std::optional<ImportRun> found;
  QueryRun(
      link_.control(), run_,
      fmt::format(
          "SELECT fingerprint, run_id FROM {} WHERE target_database = '' AND target_table = '{}'",
          run_.TablesTable().Quoted(), Mark(kind).destination().table),
      [&](const Row& row) {
        found = {std::string(row[0]), std::string(row[1]), run_.schema};
      });
  return found;
}

bool RunRecord::IsUnmarked(const ImportRun& run) const {
  bool unmarked = false;
  QueryRun(
      link_.control(), run,
      fmt::format("SELECT MIN(target_database <> '' OR target_table NOT LIKE '{} %') FROM {} WHERE "
                  "fingerprint = '{}' AND run_id = {}",
                  kBegun, run.TablesTable().Quoted(), run.fingerprint, QuoteString(run.run_id)),
      [&](const Row& row) { unmarked = row.Integer(0) == 1; });
  return unmarked;
}

void RunRecord::Begin() {
  Connection& connection = link_.control();
  CreateCheckpointTables(connection, link_.dialect(), run_);
  RepublishCheckpoints(attempt_, link_, run_);
  if (attempt_.retry_state().restart) {
    if (const std::optional<ImportRun> earlier = FindMark(kFinished))
      TableCheckpoint(*earlier, {}, Mark(kFinished).destination()).Remove(connection);
  }
  // A resource may as well go on with a run that has no name and is unfinished.
  if (is_resource_ || !run_.run_id.empty()) Mark(kBegun).Insert(connection, TableStage::kDone);
}

void RunRecord::Finish(const std::vector<const TableCheckpoint*>& checkpoints) {
  if (finished_) return;
  const std::map<std::string, StoredTable> stored = ReadRun(link_.control(), run_);
  for (const TableCheckpoint* checkpoint : checkpoints) {
    if (stored.contains(checkpoint->id())) continue;
    throw Error(Reason::kSourceChanged, "another import took over {} while this one ran",
                checkpoint->destination().Display());
  }
  Mark(kBegun).Insert(link_.control(), TableStage::kDone);
  if (is_resource_ || !run_.run_id.empty())
    Mark(kFinished).Insert(link_.control(), TableStage::kDone);
}

}  // namespace headroom
