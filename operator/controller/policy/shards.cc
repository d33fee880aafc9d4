#include "operator/controller/policy/shards.h"

#include <algorithm>
#include <map>

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

constexpr size_t kMostNoteBytes = 8 * kKiB;
constexpr size_t kMostTableBytes = 8 * kKiB;

template <typename Item>
void CutTo(size_t bytes, std::vector<Item>& items) {
  size_t kept = 0;
  for (size_t used = 0; kept < items.size(); ++kept) {
    used += ToLine(items[kept]).size();
    if (used > bytes) break;
  }
  items.resize(kept);
}

std::optional<Ending> EndingOf(const ShardPod& shard) {
  return FindEnding({.pod = shard.pod, .log = shard.log.value_or("")});
}

// The first failure makes the Job controller delete the other pods, which is the least telling.
int Rank(const Ending& ending) {
  switch (ending.outcome) {
    case Outcome::kFailed:
      return ending.cause.reason == NameOf(Reason::kAnalyzeFailed) ? 4 : 0;
    case Outcome::kJobOomKilled:
      return 1;
    case Outcome::kDisrupted:
      return ending.cause.reason == "PodDeleted" ? 3 : 2;
    case Outcome::kSucceeded:
      return 5;
    default:
      return 2;
  }
}

bool HasCondition(const Json& job, std::string_view type) {
  return !kube::ConditionIf(job, type, "True").is_null();
}

// An evicted pod is removed as soon as it has ended, and the Job alone remembers.
void NameEviction(const Json& job, Ending& ending) {
  const std::string why = Text(kube::ConditionIf(job, "FailureTarget", "True"), {"message"});
  if (ending.cause.reason == "PodDeleted" && Contains(why, "DisruptionTarget"))
    ending.cause = {"Evicted", "a pod of the job was stopped: " + why};
}

// An attempt must not end while its other pods go on. An Analyze's Job lets them, unless it has
// failed as a whole or a sidecar hides the failure from it; then it is deleted as a leftover.
bool StopsAll(const JobObjects& objects, const Ending& worst) {
  if (worst.outcome == Outcome::kSucceeded || worst.cause.reason == NameOf(Reason::kAnalyzeFailed))
    return false;
  return At(objects.job, {"spec", "backoffLimitPerIndex"}).is_null() ||
         HasCondition(objects.job, "FailureTarget") || HasCondition(objects.job, "Failed") ||
         std::ranges::any_of(objects.shards, [](const ShardPod& shard) {
           return OutlivedSince(shard.pod).has_value();
         });
}

std::optional<Ending> FindShardsEnding(const JobObjects& objects, int count) {
  std::optional<Ending> worst;
  JobResult all;
  int ended = 0;
  for (const ShardPod& shard : objects.shards) {
    std::optional<Ending> ending = EndingOf(shard);
    if (!ending) continue;
    ++ended;
    if (ending->result) MergeNotesAndTables(*ending->result, all.notes, all.tables);
    ending->cause.message = fmt::format("shard {}: {}", shard.index, ending->cause.message);
    if (!worst || Rank(*ending) < Rank(*worst)) worst = std::move(ending);
  }
  if (!(worst && StopsAll(objects, *worst)) && ended < count) {
    if (ended < std::ssize(objects.shards)) return std::nullopt;
    // The Job speaks for the pods that are gone.
    const std::optional<Ending> whole = FindEnding({.job = objects.job});
    if (!whole) return std::nullopt;
    const Json& failed = kube::ConditionIf(objects.job, "Failed", "True");
    if (!worst || worst->outcome == Outcome::kSucceeded ||
        Text(failed, {"reason"}) != "FailedIndexes")
      worst = whole;
  }
  if (!worst) return std::nullopt;
  NameEviction(objects.job, *worst);
  JobResult& result = worst->result ? *worst->result : worst->result.emplace();
  result.notes = std::move(all.notes);
  result.tables = std::move(all.tables);
  return worst;
}

void AddRunning(const Progress& own, Progress& sum) {
  // A pod that starts late does not put the whole back to connecting.
  if (sum.stage.empty() || sum.stage == "Connecting" || sum.stage == "Preparing")
    sum.stage = own.stage;
  sum.bytes_per_second += own.bytes_per_second;
  sum.active_threads += own.active_threads;
  sum.admitted_bytes += own.admitted_bytes;
  sum.eta_seconds = std::max(sum.eta_seconds, own.eta_seconds);
  // Every pod reads the same list.
  sum.history_list_growth = std::max(sum.history_list_growth, own.history_list_growth);
  if (!sum.waiting_for.empty()) return;
  sum.waiting_for = own.waiting_for;
  sum.waiting_detail = own.waiting_detail;
}

}  // namespace

void PickShards(const std::vector<Json>& pods, int count, JobObjects& objects) {
  std::map<int64_t, std::vector<Json>> by_index;
  for (const Json& pod : pods) {
    const auto index = ParseInteger(
        Text(pod, {"metadata", "annotations", "batch.kubernetes.io/job-completion-index"}));
    if (index) by_index[*index].push_back(pod);
  }
  objects.shards.clear();
  for (const auto& [index, own] : by_index)
    objects.shards.push_back({static_cast<int>(index), PickPod(own)});

  const auto waiting = std::ranges::find_if_not(objects.shards, PodRan, &ShardPod::pod);
  const Json& succeeded = At(objects.job, {"status", "succeeded"});
  const int64_t running =
      std::ranges::count_if(objects.shards, std::not_fn(PodEnded), &ShardPod::pod);
  const int64_t created = std::max(
      std::ssize(objects.shards), running + (succeeded.is_number() ? succeeded.get<int64_t>() : 0));
  if (waiting != objects.shards.end()) {
    objects.pod = waiting->pod;
  } else {
    objects.pod = created < count || objects.shards.empty() ? Json() : objects.shards.front().pod;
  }
}

std::optional<ProgressReport> SumReports(const JobObjects& objects, int count) {
  std::optional<ProgressReport> total;
  for (const ShardPod& shard : objects.shards) {
    const std::optional<Ending> ending = EndingOf(shard);
    if (!ending && !shard.log && PodRan(shard.pod)) return std::nullopt;
    const std::optional<ProgressReport> own =
        ending && ending->result ? ending->result->last : LastReport(shard.log.value_or(""));
    if (!own) continue;
    Progress& sum = (total ? *total : total.emplace()).progress;
    if (own->plan) total->plan = own->plan;
    sum.percent += own->progress.percent;
    sum.tables_done += own->progress.tables_done;
    sum.tables_total += own->progress.tables_total;
    sum.rows += own->progress.rows;
    sum.bytes += own->progress.bytes;
    if (!ending && own->progress.stage != "Done") AddRunning(own->progress, sum);
  }
  if (total) total->progress.percent = std::min(total->progress.percent / count, 99);
  return total;
}

std::optional<Ending> FindStepEnding(const JobObjects& objects, const AttemptStatus& attempt) {
  if (attempt.step == SpreadStep::kShard) return FindShardsEnding(objects, attempt.plan.pods);
  std::optional<Ending> ending = FindEnding(objects);
  if (attempt.step == SpreadStep::kPrepare && ending && ending->outcome == Outcome::kSucceeded &&
      !ending->result) {
    return Ending{Outcome::kDisrupted, {"PodLost", "the prepare step's pod is gone with its plan"}};
  }
  return ending;
}

void MergeNotesAndTables(const JobResult& result, std::vector<std::string>& notes,
                         std::vector<TableResult>& tables) {
  for (const std::string& note : result.notes) {
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
  CutTo(kMostNoteBytes, notes);
  for (const TableResult& table : result.tables) {
    if (std::ranges::count(tables, table) == 0) tables.push_back(table);
  }
  std::ranges::stable_sort(tables, {}, Urgency);
  CutTo(kMostTableBytes, tables);
}

}  // namespace headroom::controller
