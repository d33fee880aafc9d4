#include "operator/controller/policy/prerequisites.h"

#include <algorithm>

#include "engine/base/window.h"
#include "operator/controller/events.h"
#include "operator/controller/objects/storage.h"
#include "operator/controller/policy/helper_job.h"

namespace headroom::controller {
namespace {

using kube::At;
using std::chrono::seconds;

// The queue's clock stands still while a machine sleeps, and does not follow a corrected one.
constexpr seconds kLongestWait{600};
constexpr seconds kResolverRetryDelay{5};

seconds PollSince(Time start, Time now) { return seconds(now - start < seconds(60) ? 2 : 10); }

Hold Pin(const Json& storage, Status& status) {
  status.source = storage;
  // The write wakes us. Looking again at once would repeat it for as long as the cache lags.
  return {{"SourcePinned", "every attempt will read " + DescribeStorage(storage)}, seconds(1)};
}

Hold AwaitDump(const Observation& seen, const std::string& name, Status& status) {
  const seconds poll = PollSince(status.active_since.value_or(seen.now), seen.now);
  if (seen.dump.is_null()) {
    return {{"WaitingForDump", fmt::format("there is no Dump {} in this namespace yet", name)},
            poll};
  }
  const Resource dump(JobKind::kDump, seen.dump);
  if (const auto& pruned = dump.status.pruned_time) {
    status.failure.hint = "Name a dump from its Schedule's status.backups in a new resource.";
    return {.cause = {"DumpNotFound", fmt::format("Dump {} has been pruned: {} was gone at {}",
                                                  name, DescribeStorage(At(dump.spec(), {"to"})),
                                                  kube::FormatTime(*pruned))},
            .failed = true};
  }
  if (dump.WroteDump()) return Pin(At(dump.spec(), {"to"}), status);
  if (dump.status.phase == Phase::kFailed) {
    return {{"DumpFailed", fmt::format("waiting for Dump {}, which has failed as {}; resume it or "
                                       "create it again",
                                       name, dump.status.cause.reason)},
            poll};
  }
  return {{"WaitingForDump",
           fmt::format("waiting for Dump {}, which is {}", name, NameOf(dump.status.phase))},
          poll};
}

Hold Resolving(const HelperJob& resolver, Time now) {
  Cause cause = resolver.cause;
  if (IsOrdinary(cause)) cause = {"Resolving", "looking for the latest dump: " + cause.message};
  return {cause, PollSince(resolver.start_time, now)};
}

Hold Resolved(const Observation& seen, const Ending& ending, const JobSpec& spec, Status& status) {
  if (ending.outcome == Outcome::kSucceeded && ending.result) {
    return Pin(Relocated(At(seen.resource.spec(), {"from"}), ending.result->source), status);
  }
  // A success whose pod is gone has lost its answer, and is repeated like a disruption.
  if (ending.outcome == Outcome::kSucceeded) return {ending.cause};
  status.failure = FailureOf(ending);
  const int failures = status.resolver ? status.resolver->Failures() : 0;
  return {ending.cause, kResolverRetryDelay,
          ending.outcome != Outcome::kDisrupted || failures >= spec.max_attempts};
}

Hold AwaitLatest(const Observation& seen, const JobSpec& spec, Status& status) {
  std::optional<HelperJob>& resolver = status.resolver;
  if (resolver && resolver->generation != seen.resource.generation()) GiveUp(resolver, seen.now);
  if (resolver && !resolver->outcome) {
    const HelperJobUpdate news =
        FollowHelperJob(*resolver, seen.resolver, seen.rejection, seen.now);
    Hold hold =
        news.ending ? Resolved(seen, *news.ending, spec, status) : Resolving(*resolver, seen.now);
    if (news.needs_job) hold.action = Action::kCreateJob;
    hold.irreversible = news.needs_job || news.ending;
    return hold;
  }
  if (resolver && resolver->Failures() > 0 && resolver->end_time > seen.now - kResolverRetryDelay) {
    return {status.cause, seconds(1)};
  }
  resolver = NextHelperJob(seen.resource.object, JobStep::kResolve, resolver, seen.now);
  return Resolving(*resolver, seen.now);
}

}  // namespace

std::optional<Hold> AwaitSource(const Observation& seen, const JobSpec& spec, Status& status) {
  if (!seen.resource.LacksSource()) return std::nullopt;
  return spec.latest ? AwaitLatest(seen, spec, status) : AwaitDump(seen, spec.dump_ref, status);
}

std::optional<Hold> AwaitSharedClaim(const Observation& seen) {
  if (!seen.claim) return std::nullopt;
  const std::string name = SharedClaimOf(seen.resource);
  if (seen.claim->is_null()) {
    return Hold{{"ClaimNotFound", fmt::format("there is no claim {}; create it", name)},
                PollSince(seen.resource.status.active_since.value_or(seen.now), seen.now)};
  }
  const bool writes = seen.resource.kind == JobKind::kDump;
  // What it is bound to may allow more than it asked for.
  const Json& granted = At(*seen.claim, {"status", "accessModes"});
  std::vector<std::string> modes;
  for (const Json& mode : granted.empty() ? At(*seen.claim, {"spec", "accessModes"}) : granted) {
    if (mode == "ReadWriteMany" || (mode == "ReadOnlyMany" && !writes)) return std::nullopt;
    modes.push_back(mode);
  }
  return Hold{
      .cause = {"StorageNotShared",
                fmt::format("the claim {} is {}, so pods on several nodes cannot mount it; "
                            "use S3 or a claim that is ReadWriteMany{}, or set parallelism to 1",
                            name, ListSome(modes), writes ? "" : " or ReadOnlyMany")},
      .failed = true};
}

std::optional<Hold> AwaitWindow(const JobSpec& spec, Time now) {
  if (!spec.analyze.window) return std::nullopt;
  const Window& window = *spec.analyze.window;
  const Time opens(seconds(NextOpening(window, std::chrono::system_clock::to_time_t(now)).start));
  if (opens <= now) return std::nullopt;
  return Hold{{"WaitingForWindow",
               fmt::format("the window {} opens at {}", Describe(window), kube::FormatTime(opens))},
              std::min(kLongestWait, std::chrono::ceil<seconds>(opens - now))};
}

}  // namespace headroom::controller
