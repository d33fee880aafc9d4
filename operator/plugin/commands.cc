#include "operator/plugin/commands.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "operator/controller/schedule/manifests.h"
#include "operator/plugin/views.h"

namespace headroom::plugin {
namespace {

constexpr std::chrono::seconds kPollPeriod{1};

kube::Time Now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

std::string Stamp() {
  return fmt::format("{:%Y%m%d-%H%M%S}", fmt::gmtime(std::chrono::system_clock::to_time_t(Now())));
}

// Other operators have kinds of the same names, such as Velero's Schedule.
std::string Qualified(const std::string& reference) {
  const size_t slash = reference.find('/');
  if (slash == std::string::npos || reference.starts_with('-')) {
    throw Error(Reason::kInvalidSpec, "name the resource as KIND/NAME, such as dump/{}", reference);
  }
  const std::string kind = ToLower(reference.substr(0, slash));
  return kind.substr(0, kind.find('.')) + ".headroom.dev" + reference.substr(slash);
}

std::string AsSchedule(const std::string& name) {
  return Contains(name, "/") ? name : "schedule/" + name;
}

Json GetSchedule(const Kubectl& kubectl, const std::string& name) {
  Json schedule = kubectl.Get({Qualified(AsSchedule(name))});
  if (kube::Text(schedule, {"kind"}) != "Schedule")
    throw Error(Reason::kInvalidSpec, "{} is no Schedule", name);
  return schedule;
}

std::string RunOf(const Json& schedule, const std::string& name) {
  return ToLower(kube::Text(schedule, {"spec", "template", "kind"})) + "/" + name;
}

std::string PhaseOf(const Json& object) { return kube::Text(object, {"status", "phase"}); }

bool Report(const Json& object) {
  fmt::print("{}", StatusView(object, Now()));
  return PhaseOf(object) != "Failed" && PhaseOf(object) != "Invalid";
}

// A wait can take hours, and so outlasts some minutes without the API server.
Json GetPatiently(const Kubectl& kubectl, const std::string& reference) {
  constexpr int kMostTries = 120;
  for (int tries = 1;; ++tries) {
    try {
      return kubectl.Get({Qualified(reference), "--ignore-not-found"});
    } catch (const std::runtime_error&) {
      if (tries == kMostTries) throw;
    }
    std::this_thread::sleep_for(kPollPeriod);
  }
}

// Shows each change.
bool Await(const Kubectl& kubectl, const std::string& reference) {
  for (std::string shown;; std::this_thread::sleep_for(kPollPeriod)) {
    const Json run = GetPatiently(kubectl, reference);
    if (run.is_null()) throw std::runtime_error(reference + " has been deleted");
    if (HasEnded(run)) return Report(run);
    if (const std::string line = ProgressLine(run); std::exchange(shown, line) != line)
      fmt::print("{}\n", line);
  }
}

const Json& StateOfJob(const Json& pod) {
  return kube::At(kube::Find(kube::At(pod, {"status", "containerStatuses"}), "name", "job"),
                  {"state"});
}

// Returns the run's pods that have a log, oldest first.
std::vector<Json> StartedPods(const Kubectl& kubectl, const Json& run) {
  std::vector<Json> pods =
      kubectl.Get({"pods", "--selector=headroom.dev/uid=" + kube::Uid(run)}).at("items");
  std::erase_if(pods, [](const Json& pod) {
    return StateOfJob(pod).is_null() || StateOfJob(pod).contains("waiting");
  });
  std::ranges::sort(pods, {}, [](const Json& pod) {
    return std::pair(kube::Text(pod, {"metadata", "creationTimestamp"}), kube::Name(pod));
  });
  return pods;
}

}  // namespace

bool ShowStatus(const Kubectl& kubectl, const std::string& reference, bool all_namespaces) {
  if (!reference.empty()) return Report(kubectl.Get({Qualified(reference)}));
  return kubectl.Show({"get", "headroom", fmt::format("--all-namespaces={}", all_namespaces)});
}

bool ShowLogs(const Kubectl& kubectl, const std::string& reference, bool follow) {
  Json run = kubectl.Get({Qualified(reference)});
  if (kube::Text(run, {"kind"}) == "Schedule") {
    const Json& status = kube::At(run, {"status"});
    const std::string name =
        kube::Text(status, {status.contains("active") ? "active" : "lastRun", "name"});
    if (name.empty()) throw std::runtime_error(reference + " has had no run yet");
    run = kubectl.Get({Qualified(RunOf(run, name))});
  }
  std::map<std::string, kube::Time> shown_until;
  std::set<std::string> shown_jobs;
  for (;; run = kubectl.Get({Qualified(ReferenceTo(run))})) {
    for (const Json& pod : StartedPods(kubectl, run)) {
      Arguments command = {"logs", "pod/" + kube::Name(pod), "--container=job", "--prefix",
                           fmt::format("--follow={}", follow)};
      // A stream can drop while its pod runs on.
      if (const auto shown = shown_until.find(kube::Uid(pod)); shown != shown_until.end()) {
        if (!StateOfJob(pod).contains("running")) continue;
        command.push_back("--since-time=" + kube::FormatTime(shown->second));
      }
      if (kubectl.Show(command))
        shown_jobs.insert(kube::Text(pod, {"metadata", "labels", "headroom.dev/job"}));
      shown_until[kube::Uid(pod)] = std::chrono::ceil<std::chrono::seconds>(Now());
    }
    if (!follow || HasEnded(run)) break;
    std::this_thread::sleep_for(kPollPeriod);
  }
  for (const Json& attempt : kube::At(run, {"status", "attempts"})) {
    const std::string job = kube::Text(attempt, {"job"});
    if (!shown_jobs.contains(job)) fmt::print(stderr, "No log of Job {} can be read.\n", job);
  }
  return !follow || PhaseOf(run) != "Failed";
}

bool RunSchedule(const Kubectl& kubectl, const std::string& schedule, std::string suffix,
                 bool wait) {
  if (!suffix.empty() && !controller::CanNameRun(suffix)) {
    throw Error(Reason::kInvalidSpec,
                "--name takes at most 40 lower-case letters, digits and inner dashes");
  }
  Json found = GetSchedule(kubectl, schedule);
  const std::string self = ReferenceTo(found);
  const auto last_request = [&] { return kube::Text(found, {"status", "lastRunNow"}); };
  const auto request = [&] {
    return kube::Text(found, {"metadata", "annotations", "headroom.dev/run-now"});
  };
  if (PhaseOf(found) == "Invalid") return Report(found);
  // A Schedule remembers one request, so another would take the place of one that still waits.
  const bool has_request = !request().empty() && request() != last_request();
  if (suffix.empty()) suffix = has_request ? request() : Stamp();
  if (has_request && suffix != request()) {
    throw std::runtime_error(
        fmt::format("the run {}-{} has yet to start; wait for it", kube::Name(found), request()));
  }
  const std::string name = kube::Name(found) + "-" + suffix;
  const std::string run = RunOf(found, name);
  const auto exists = [&] { return !GetPatiently(kubectl, run).is_null(); };
  if (suffix == last_request() || exists())
    throw std::runtime_error(fmt::format("there has been a run {}; choose another --name", name));
  // With the test, this fails if someone else has asked for a run meanwhile.
  const Json& before = kube::At(found, {"metadata", "annotations"});
  Json after = before;
  after["headroom.dev/run-now"] = suffix;
  const Json patch = {{{"op", "test"}, {"path", "/metadata/annotations"}, {"value", before}},
                      {{"op", "add"}, {"path", "/metadata/annotations"}, {"value", after}}};
  kubectl.Change({"patch", Qualified(self), "--type=json", "--patch=" + patch.dump()});
  fmt::print("Asked for {}\n", run);
  if (!wait) return true;

  std::string shown;
  // The Schedule is read first, so that a run which it has started is seen to exist.
  for (found = GetPatiently(kubectl, self); !exists(); found = GetPatiently(kubectl, self)) {
    if (const Json& last = kube::At(found, {"status", "lastRun"});
        kube::Text(last, {"name"}) == name)
      return Report(found) && kube::Text(last, {"phase"}) == "Succeeded";
    const bool is_active = kube::Text(found, {"status", "active", "name"}) == name;
    if (!is_active &&
        (last_request() == suffix || request() != suffix || PhaseOf(found) == "Invalid"))
      throw std::runtime_error(run + " was not started; see the Schedule's Events");
    if (const std::string line = ProgressLine(found); std::exchange(shown, line) != line)
      fmt::print("{}\n", line);
    std::this_thread::sleep_for(kPollPeriod);
  }
  return Await(kubectl, run);
}

bool Resume(const Kubectl& kubectl, const std::string& reference, bool wait) {
  const Json found = kubectl.Get({Qualified(reference)});
  if (kube::Text(found, {"status", "reason"}) == "Partial")
    throw std::runtime_error(reference + " is finished; for a whole dump, start a new one");
  if (wait && kube::Text(found, {"kind"}) == "Schedule")
    throw Error(Reason::kInvalidSpec, "a Schedule never ends, so --wait does not apply to it");
  Json patch;
  if (kube::At(found, {"spec", "suspend"}) == true) patch["spec"]["suspend"] = false;
  if (PhaseOf(found) == "Failed")
    patch["metadata"]["annotations"]["headroom.dev/resume"] = kube::FormatTime(Now());
  if (patch.is_null()) {
    throw std::runtime_error(
        fmt::format("{} is {}, and neither failed nor suspended", reference, PhaseOf(found)));
  }
  kubectl.Change({"patch", Qualified(reference), "--type=merge", "--patch=" + patch.dump()});
  fmt::print("Resumed {}\n", ReferenceTo(found));
  return !wait || Await(kubectl, reference);
}

bool ShowBackups(const Kubectl& kubectl, const std::string& schedule, bool all_namespaces) {
  const std::string table =
      BackupsView(schedule.empty() ? kubectl
                                         .Get({"schedules.headroom.dev,dumps.headroom.dev",
                                               fmt::format("--all-namespaces={}", all_namespaces)})
                                         .at("items")
                                   : Json::array({GetSchedule(kubectl, schedule)}));
  table.empty() ? fmt::print(stderr, "No backups found.\n") : fmt::print("{}", table);
  return true;
}

}  // namespace headroom::plugin
