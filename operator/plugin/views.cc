#include "operator/plugin/views.h"

#include <algorithm>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/sizing/quantity.h"

namespace headroom::plugin {
namespace {

using kube::At;
using kube::Json;
using kube::Text;
using Rows = std::vector<std::vector<std::string>>;

constexpr size_t kMostListed = 5;
constexpr size_t kLongestCell = 400;

std::string Printable(std::string_view text) {
  std::string shown = Abbreviate(text, kLongestCell);
  std::ranges::replace_if(
      shown, [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return shown;
}

std::string Columns(const Rows& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i)
      text += fmt::format("{:<{}}", Printable(row[i]), widths[i] + 2);
    text += Printable(row.back()) + "\n";
  }
  return text;
}

int64_t Number(const Json& object, kube::FieldPath path) {
  const Json& value = At(object, path);
  return value.is_number() ? value.get<int64_t>() : 0;
}

// Returns the parts that are not empty, with `separator` between them.
std::string Joined(std::vector<std::string> parts, std::string_view separator = ", ") {
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, separator));
}

std::string Labelled(std::string_view label, const std::string& value) {
  return value.empty() ? value : fmt::format("{} {}", label, value);
}

std::string When(const std::string& text, kube::Time now) {
  const auto time = kube::ParseTime(text);
  if (!time) return text;
  const auto away = std::chrono::floor<std::chrono::seconds>(std::chrono::abs(now - *time));
  return fmt::format(*time > now ? fmt::runtime("{} (in {})") : fmt::runtime("{} ({} ago)"), text,
                     FormatDuration(away));
}

std::string Verdict(const Json& holder, std::string_view field) {
  const std::string verdict = Text(holder, {field});
  const std::string reason = Text(holder, {"reason"});
  return reason.empty() || reason == verdict ? verdict : fmt::format("{} ({})", verdict, reason);
}

std::string ProgressOf(const Json& progress) {
  if (progress.is_null()) return "";
  return Joined({fmt::format("{} {}%", Text(progress, {"stage"}), Number(progress, {"percent"})),
                 fmt::format("{} of {}", Number(progress, {"tablesDone"}),
                             Count(Number(progress, {"tablesTotal"}), "table")),
                 Count(Number(progress, {"rows"}), "row"), FormatSize(Number(progress, {"bytes"})),
                 Text(progress, {"rate"}), Labelled("ETA", Text(progress, {"eta"}))});
}

std::string WaitOf(const Json& status) {
  return Joined(
      {Text(status, {"progress", "waitingFor"}), Text(status, {"progress", "waitingDetail"})},
      ": ");
}

std::string PlanOf(const Json& status) {
  const Json& plan = At(status, {"plan"});
  if (plan.is_null()) return "";
  const int64_t pods = Number(plan, {"pods"});
  return Joined({pods > 1 ? Count(pods, "pod") : "", Count(Number(plan, {"threads"}), "thread"),
                 Labelled("limited by", Text(plan, {"limitedBy"})),
                 Labelled("server room", Text(plan, {"serverRoom"})),
                 Labelled("inherited from", Text(status, {"planInheritedFrom"}))});
}

std::string NextStep(const Json& object) {
  const Json& status = At(object, {"status"});
  const std::string phase = Text(status, {"phase"});
  const std::string which = fmt::format("{} -n {}", ReferenceTo(object), kube::Namespace(object));
  if (phase.empty()) return "The operator has not seen it yet. If this lasts, read its log.";
  if (phase == "Suspended") return "kubectl headroom resume " + which;
  if (phase == "Scheduled") return "kubectl headroom run --wait " + which;
  if (phase == "Failed" && Text(status, {"reason"}) != "Partial")
    return "Fix the cause, then: kubectl headroom resume " + which;
  if (status.contains("active"))
    return fmt::format("kubectl headroom status {}/{} -n {}",
                       ToLower(Text(object, {"spec", "template", "kind"})),
                       Text(status, {"active", "name"}), kube::Namespace(object));
  if (phase == "Running") return "kubectl headroom logs -f " + which;
  if (phase == "Pending" || phase == "Queued" || phase == "Retrying")
    return "It goes on by itself once what the message names is over or corrected.";
  return "";
}

class Screen {
 public:
  void Add(const std::string& label, const std::string& value) {
    if (!value.empty()) rows_.push_back({label + ":", value});
  }

  // Adds the last few items, and how many came before.
  template <typename Describe>
  void AddLast(const std::string& label, const Json& items, const Describe& describe) {
    const size_t first = items.size() - std::min(items.size(), kMostListed);
    if (first > 0) Add(label + "s", fmt::format("{} more are in the resource's status", first));
    for (size_t i = first; i < items.size(); ++i)
      Add(fmt::format("{} {}", label, i + 1), describe(items[i]));
  }

  std::string text() const { return Columns(rows_); }

 private:
  Rows rows_;
};

void AddRun(const Json& status, kube::Time now, Screen& screen) {
  screen.Add("Progress", ProgressOf(At(status, {"progress"})));
  screen.Add("Waiting for", WaitOf(status));
  screen.Add("Restores from", When(Text(status, {"window", "start"}), now));
  screen.Add("Archived until", When(Text(status, {"window", "end"}), now));
  screen.Add("Problem", Text(status, {"window", "problem"}));
  screen.Add("Plan", PlanOf(status));
  const Json& known = kube::Find(At(status, {"conditions"}), "type", "ServerMemoryKnown");
  screen.Add("Server", Joined({Text(status, {"server", "id"}), Text(known, {"message"})}, "; "));
  screen.Add("Size", Text(status, {"storedSize"}));
  screen.Add("Started", When(Text(status, {"startTime"}), now));
  screen.Add("Finished", When(Text(status, {"completionTime"}), now));
  screen.AddLast("Attempt", At(status, {"attempts"}), [](const Json& attempt) {
    return Joined({attempt.contains("outcome") ? Verdict(attempt, "outcome") : "Open",
                   Count(Number(attempt, {"threads"}), "thread"),
                   Labelled("Job", Text(attempt, {"job"})),
                   Labelled("beside", Text(attempt, {"serverSharedWith"}))});
  });
  screen.AddLast("Note", At(status, {"notes"}), [](const Json& note) { return Text(note, {}); });
  screen.Add("Failed at",
             Joined({Text(status, {"failure", "table"}), Text(status, {"failure", "file"})}));
  screen.Add("Hint", Text(status, {"failure", "hint"}));
}

void AddSchedule(const Json& status, kube::Time now, Screen& screen) {
  const auto result = [](const Json& run) {
    return Joined({Text(run, {"name"}), Verdict(run, "phase"), Text(run, {"message"})});
  };
  screen.Add("Active run", Text(status, {"active", "name"}));
  screen.Add("Last run", result(At(status, {"lastRun"})));
  screen.Add("Last success", When(Text(status, {"lastSuccessTime"}), now));
  screen.Add("Last test", result(At(status, {"restoreTest", "lastRun"})));
  screen.Add("Last proof", When(Text(status, {"lastProvenTime"}), now));
  screen.Add("Next run", When(Text(status, {"nextScheduleTime"}), now));
  if (status.contains("backupCount"))
    screen.Add("Backups", std::to_string(Number(status, {"backupCount"})));
}

bool IsSchedule(const Json& object) { return Text(object, {"kind"}) == "Schedule"; }

// Returns where a Dump with that spec writes, or below that the folder `child`.
std::string PlaceOf(const Json& spec, const std::string& child) {
  const Json& to = At(spec, {"to"});
  const std::string root = to.contains("s3") ? "s3://" + Text(to, {"s3", "bucket"})
                                             : "claim " + Text(to, {"volume", "claimName"});
  std::string folder = Text(to, {"s3", "prefix"}) + Text(to, {"volume", "path"});
  folder.erase(folder.find_last_not_of('/') + 1);
  return Joined({root, folder, child}, "/");
}

}  // namespace

std::string ReferenceTo(const Json& object) {
  return ToLower(Text(object, {"kind"})) + "/" + kube::Name(object);
}

bool HasEnded(const Json& run) {
  const Json& status = At(run, {"status"});
  const std::string resume = Text(run, {"metadata", "annotations", "headroom.dev/resume"});
  if (Text(status, {"phase"}) == "Succeeded") return true;
  return Text(status, {"phase"}) == "Failed" &&
         Number(status, {"observedGeneration"}) == Number(run, {"metadata", "generation"}) &&
         (resume.empty() || resume == Text(status, {"lastResume"}));
}

std::string StatusView(const Json& object, kube::Time now) {
  const Json& status = At(object, {"status"});
  Screen screen;
  screen.Add(Text(object, {"kind"}), kube::Namespace(object) + "/" + kube::Name(object));
  screen.Add("Phase", Verdict(status, "phase"));
  screen.Add("Message", Text(status, {"message"}));
  IsSchedule(object) ? AddSchedule(status, now, screen) : AddRun(status, now, screen);
  screen.Add("Next step", NextStep(object));
  return screen.text();
}

std::string ProgressLine(const Json& run) {
  const Json& status = At(run, {"status"});
  const bool moves = Text(status, {"phase"}) == "Running" && status.contains("progress");
  return Printable(
      Joined({Verdict(status, "phase"), moves ? Joined({ProgressOf(At(status, {"progress"})),
                                                        Labelled("waiting for", WaitOf(status))})
                                              : Text(status, {"message"})},
             ": "));
}

std::string BackupsView(const Json& objects) {
  Rows rows;
  std::string unlisted;
  for (const Json& object : objects) {
    const Json& status = At(object, {"status"});
    const std::string ns = kube::Namespace(object);
    for (const Json& backup : At(status, {"backups"})) {
      const std::string name = Text(backup, {"name"});
      rows.push_back({ns, name, kube::Name(object), Text(backup, {"time"}),
                      FormatSize(Number(backup, {"storedBytes"})), Text(backup, {"state"}),
                      backup.value("provenTime", "-"),
                      PlaceOf(At(object, {"spec", "template", "spec"}), name)});
    }
    if (const int64_t more = Number(status, {"backupCount"}) - std::ssize(At(status, {"backups"}));
        more > 0) {
      unlisted += fmt::format("{} has {} older ones, which headroom list shows.\n",
                              ReferenceTo(object), more);
    }
    // Only a Schedule looks at its folders again, so another Dump's may have been removed by hand.
    if (status.contains("storedBytes") && !status.contains("prunedTime") &&
        Text(kube::ControllerOf(object), {"kind"}) != "Schedule") {
      std::string state = Text(status, {"reason"}) == "Partial" ? "Partial" : "Written";
      if (!At(object, {"spec", "where"}).empty()) state = "Subset";
      if (At(object, {"spec"}).contains("mask")) state = "Masked";
      rows.push_back({ns, kube::Name(object), "-", Text(status, {"completionTime"}),
                      FormatSize(Number(status, {"storedBytes"})), state, "-",
                      PlaceOf(At(object, {"spec"}), "")});
    }
  }
  if (rows.empty()) return "";
  constexpr size_t kTime = 3;
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row[kTime]; });
  rows.insert(rows.begin(),
              {"NAMESPACE", "NAME", "SCHEDULE", "TIME", "SIZE", "STATE", "PROVEN", "PLACE"});
  return Columns(rows) + unlisted;
}

}  // namespace headroom::plugin
