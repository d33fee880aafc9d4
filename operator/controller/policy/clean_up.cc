#include "operator/controller/policy/clean_up.h"

#include <xxhash.h>

#include <algorithm>

#include "operator/controller/policy/helper_job.h"
#include "operator/controller/policy/leftovers.h"

namespace headroom::controller {
namespace {

constexpr std::chrono::hours kCleanUpPatience{24};
constexpr std::chrono::minutes kDeletionPatience{10};
// Dropping large databases takes a while, so a pod that is at it gets this much longer.
constexpr std::chrono::minutes kTimeToDrop{20};
constexpr std::chrono::seconds kCleanUpPoll{10};

// Returns how the job's scratch databases begin, by the rule of engine/verify/scratch_databases.cc.
// A job that was killed at once has had no chance to say.
std::string ScratchStem(const Json& test) {
  const std::string who = fmt::format("`{}`,`{}`", kube::Namespace(test), kube::Name(test));
  return fmt::format("{}{:012x}", kScratchPrefix,
                     XXH3_128bits(who.data(), who.size()).high64 >> 16);
}

// Returns whether the job itself reported a failure from before it had a connection.
bool NeverConnected(const Status& status) {
  const AttemptStatus& attempt = status.attempts.back();
  const bool reported =
      attempt.outcome == Outcome::kServerLost ||
      (attempt.outcome == Outcome::kFailed && attempt.cause.reason != "JobCrashed");
  return reported && status.progress &&
         (status.progress->stage.empty() || status.progress->stage == "Connecting");
}

class Cleaner {
 public:
  Cleaner(const Observation& seen, Decision& decision)
      : seen_(seen),
        object_(seen.resource.object),
        decision_(decision),
        status_(decision.status),
        deleted_(ReadTime(kube::At(object_, {"metadata"}), "deletionTimestamp")) {}

  void Run() {
    NoteAttempt();
    if (!IsWanted()) return status_.clean_up_since.reset();
    if (!status_.clean_up_since)
      status_.clean_up_since = std::chrono::floor<std::chrono::seconds>(seen_.now);
    Revisit(kCleanUpPoll);
    if (const auto obstacle = WhyToGiveUp(*status_.clean_up_since)) return Leave(*obstacle);
    if (status_.HasOpenAttempt()) return;
    if (deleted_ && !status_.IsFinished())
      status_.cause = {"CleaningUp", "dropping the scratch databases before it is deleted"};
    if (status_.clean_up && status_.IsCleaningUp()) return Follow(*status_.clean_up);
    Start();
  }

 private:
  // A job that fails also drops its databases, but only a success says that it managed to.
  void NoteAttempt() {
    const Status& stored = seen_.resource.status;
    if (status_.HasOpenAttempt()) {
      if (status_.scratch == Scratch::kLeft && !deleted_) status_.scratch = Scratch::kMayExist;
    } else if (stored.HasOpenAttempt() && status_.attempts.size() == stored.attempts.size()) {
      const AttemptStatus& ended = status_.attempts.back();
      if (ended.outcome == Outcome::kSucceeded) {
        status_.scratch = Scratch::kDropped;
      } else if (ended.ran && !NeverConnected(status_)) {
        status_.scratch = Scratch::kMayExist;
      }
    }
  }

  // Between attempts it is not, since each begins by dropping what the last one left.
  bool IsWanted() const {
    if (status_.HasOpenAttempt()) return deleted_ && status_.scratch != Scratch::kLeft;
    return status_.scratch == Scratch::kMayExist &&
           (deleted_ || status_.IsFinished() || status_.phase == Phase::kSuspended ||
            status_.IsCleaningUp());
  }

  std::optional<std::string> WhyToGiveUp(Time since) const {
    if (Contains(seen_.rejection, "because it is being terminated"))
      return "the namespace is being deleted";
    Time end = since + kCleanUpPatience;
    if (deleted_) end = std::min(end, std::max(*deleted_, since) + kDeletionPatience);
    if (PodRan(seen_.clean_up.pod)) end += kTimeToDrop;
    if (seen_.now < end) return std::nullopt;
    if (status_.HasOpenAttempt()) return "the job's pod has not stopped";
    return status_.clean_up ? status_.clean_up->cause.message : "no Job could start in time";
  }

  void Leave(const std::string& obstacle) {
    std::optional<HelperJob>& helper = status_.clean_up;
    if (!helper) helper = NextHelperJob(object_, JobStep::kCleanUp, helper, seen_.now);
    GiveUp(helper, seen_.now);
    const Json& database = kube::At(seen_.resource.spec(), {"database"});
    helper->cause = {"NotCleanedUp",
                     fmt::format("drop any databases named {}* on {} by hand; the operator could "
                                 "not: {}",
                                 ScratchStem(object_), kube::Text(database, {"host"}), obstacle)};
    End(Scratch::kLeft);
  }

  void Start() {
    std::optional<HelperJob>& helper = status_.clean_up;
    // Until this is gone, the garbage collector would delete a new Job too.
    if (kube::HasFinalizer(object_, "foregroundDeletion")) return;
    if (helper && helper->Failures() > 0 && helper->generation == seen_.resource.generation()) {
      const std::chrono::seconds delay(5 << std::min(helper->Failures() - 1, deleted_ ? 3 : 7));
      const Time due = helper->end_time.value_or(seen_.now) + delay;
      if (seen_.now < due) return Revisit(std::chrono::ceil<std::chrono::seconds>(due - seen_.now));
    }
    helper = NextHelperJob(object_, JobStep::kCleanUp, helper, seen_.now);
  }

  void Follow(HelperJob& helper) {
    const HelperJobUpdate news =
        FollowHelperJob(helper, seen_.clean_up, seen_.rejection, seen_.now);
    if (news.ending) {
      decision_.irreversible = true;
      if (helper.outcome == Outcome::kSucceeded) End(Scratch::kDropped);
    } else if (helper.generation != seen_.resource.generation() && !PodRan(seen_.clean_up.pod)) {
      GiveUp(status_.clean_up, seen_.now);  // The new spec may cure what keeps it from starting.
    } else if (news.needs_job) {
      decision_.action = Action::kCreateJob;
      decision_.irreversible = true;
    }
  }

  void End(Scratch scratch) {
    status_.scratch = scratch;
    status_.clean_up_since.reset();
    decision_.irreversible = true;
  }

  void Revisit(std::chrono::seconds delay) { decision_.revisit = Sooner(decision_.revisit, delay); }

  const Observation& seen_;
  const Json& object_;
  Decision& decision_;
  Status& status_;
  const std::optional<Time> deleted_;
};

}  // namespace

bool NeedsFinalizer(const Resource& resource) {
  const Status& status = resource.status;
  if (resource.kind != JobKind::kRestoreTest || status.scratch == Scratch::kLeft) return false;
  return status.HasOpenAttempt() || status.scratch == Scratch::kMayExist;
}

std::optional<Hold> AwaitCleanUp(const Status& status) {
  if (!status.clean_up || !status.IsCleaningUp()) return std::nullopt;
  return Hold{{"CleaningUp", "waiting for the clean-up: " + status.clean_up->cause.message},
              kCleanUpPoll};
}

void CleanUp(const Observation& seen, Decision& decision) { Cleaner(seen, decision).Run(); }

}  // namespace headroom::controller
