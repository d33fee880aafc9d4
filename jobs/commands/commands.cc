#include "jobs/commands/commands.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "engine/memory/cgroup.h"
#include "engine/run/job.h"
#include "engine/series/dump_lock.h"
#include "engine/sizing/quantity.h"
#include "engine/source/dump_check.h"
#include "jobs/commands/attempts.h"
#include "jobs/commands/changes_command.h"
#include "jobs/commands/checkpoint_commands.h"
#include "jobs/commands/inventory_commands.h"
#include "jobs/commands/mask_rules_command.h"
#include "jobs/commands/series_commands.h"
#include "jobs/commands/stop_signals.h"
#include "jobs/input/requests.h"
#include "jobs/input/user_file.h"

namespace headroom {
namespace {

Resource ReadResource(const Invocation& invocation) {
  return ParseResource(ReadUserFile(invocation.file), invocation.file);
}

Plan PlanFor(const Invocation& invocation) {
  if (invocation.file.empty()) {
    const JobRequest request = RequestFromFlags(invocation);
    Tracker tracker;
    return PlanAttempt(request, tracker, StopOnSignals());
  }
  // The pod's limits count here, not this process's. Flags say what discovery would.
  const JobSpec spec = ReadResource(invocation).spec;
  const Limits& flags = invocation.spec.limits;
  const auto either = [](const auto& first, const auto& second) { return first ? first : second; };
  return Size(spec.kind,
              {.job_memory = either(flags.job_memory, spec.limits.job_memory),
               .job_millicores = either(flags.job_millicores, spec.limits.job_millicores),
               .server_memory = either(flags.server_memory, spec.limits.server_memory),
               .server_use = flags.server_use,
               .max_threads = either(flags.max_threads, spec.limits.max_threads),
               .on_s3 = spec.limits.on_s3,
               .max_pods = flags.max_pods > 1 ? flags.max_pods : spec.limits.max_pods});
}

void PrintPlan(const Plan& plan, LogFormat format) {
  if (format == LogFormat::kJson) {
    fmt::print("{}\n", ToLine({{"event", "plan"}, {"plan", plan}}));
    return;
  }
  if (plan.pods_limited_by) fmt::print("pods          {}\n", plan.pods);
  fmt::print(
      "threads       {}\nbufferSize    {}\nbatchSize     {}\nsessionQuota  {}\nserverRoom    "
      "{}\nlimitedBy     {}\n\n{}\n",
      plan.threads, FormatQuantity(plan.buffer_bytes), FormatQuantity(plan.batch_bytes),
      FormatQuantity(plan.session_quota), FormatQuantity(plan.server_room), NameOf(plan.limited_by),
      plan.explanation);
}

JobResult Verify(const Invocation& invocation, Console& console) {
  const JobSpec& spec = invocation.spec;
  const bool is_csv = spec.import.csv != CsvOptions{};
  std::optional<JobRequest> request;
  if (invocation.login.NamesServer()) {
    request = RequestFromFlags(invocation);
    request->verify_only = true;
  } else if (!spec.import.rename.empty() || !spec.tables.empty() || is_csv) {
    throw Error(Reason::kInvalidSpec,
                "filters, renames and --table are for comparing rows, which needs a server; name "
                "one with -h");
  }
  const std::stop_token stop = StopOnSignals();
  const Bytes memory = spec.limits.job_memory.value_or(AvailableMemory());
  const std::string location = LocationFromFlags(invocation);
  const ReadMark mark = MarkAsRead(location, stop);
  if (!request) {
    if (!mark.warning.empty()) spdlog::warn("{}", mark.warning);
    return Success(VerifyDump(location, ReadIdentities(invocation.identity_files), memory, stop));
  }

  // With a filter, only the files of its tables are read, and checked as they are.
  std::optional<JobResult> partial;
  try {
    if (spec.tables.empty() && !is_csv) spdlog::info("{}.", VerifyDump(location, {}, memory, stop));
  } catch (const Error& error) {
    if (error.reason() != Reason::kPartial) throw;
    partial = ResultOfFailure();
  }
  JobResult result = RunWithRetries(*request, spec.max_attempts, console, stop);
  if (!partial || result.outcome != Outcome::kSucceeded) return result;
  partial->message = fmt::format("{}. {}", result.message, partial->message);
  return *partial;
}

// Requests are made before signals are taken over, so that Ctrl-C still ends a password prompt.
JobResult Perform(const Invocation& invocation, LogFormat format, Console& console) {
  if (invocation.command == Command::kVerify) return Verify(invocation, console);
  if (invocation.command == Command::kRemoveCheckpoints)
    return Success(RemoveCheckpoints(invocation));
  if (invocation.command == Command::kPrune)
    return PruneFromFlags(invocation, format, StopOnSignals());
  if (invocation.command == Command::kJob) {
    const Assignment assignment = DecodeAssignment(ReadUserFile(invocation.file));
    if (assignment.step != JobStep::kWork) return RunStep(assignment, format, StopOnSignals());
    const JobRequest request = RequestFromAssignment(assignment);
    return RunInPod(request, assignment.watched_hosts, console, StopOnSignals());
  }
  if (invocation.command == Command::kRun) {
    const Resource resource = ReadResource(invocation);
    const JobRequest request = RequestFromResource(resource, invocation);
    return RunWithRetries(request, resource.spec.max_attempts, console, StopOnSignals());
  }
  const JobRequest request = RequestFromFlags(invocation);
  return RunWithRetries(request, invocation.spec.max_attempts, console, StopOnSignals());
}

LogFormat FormatOf(const Invocation& invocation) {
  if (invocation.log_format) return *invocation.log_format;
  const bool is_work = invocation.command == Command::kWork ||
                       invocation.command == Command::kRun || invocation.command == Command::kJob;
  if (!is_work) return LogFormat::kText;
  return invocation.command != Command::kJob && isatty(STDOUT_FILENO) == 1 ? LogFormat::kText
                                                                           : LogFormat::kJson;
}

}  // namespace

int RunCommand(const Invocation& invocation) {
  Console console(FormatOf(invocation), invocation.outcome_file,
                  invocation.command == Command::kJob);
  JobResult result;
  try {
    if (invocation.command == Command::kPlan) {
      PrintPlan(PlanFor(invocation), FormatOf(invocation));
      return kExitDone;
    }
    if (invocation.command == Command::kListCheckpoints) {
      ListCheckpoints(invocation, FormatOf(invocation));
      return kExitDone;
    }
    if (invocation.command == Command::kChanges) {
      PrintChanges(invocation, FormatOf(invocation));
      return kExitDone;
    }
    if (invocation.command == Command::kMaskRules) {
      PrintMaskRules(invocation);
      return kExitDone;
    }
    if (invocation.command == Command::kList || invocation.command == Command::kInspect) {
      const auto show = invocation.command == Command::kList ? ListDumps : InspectDump;
      show(LocationFromFlags(invocation), FormatOf(invocation));
      return kExitDone;
    }
    result = Perform(invocation, FormatOf(invocation), console);
  } catch (...) {
    result = ResultOfFailure();
  }
  console.ShowResult(result);
  return ExitStatus(result);
}

}  // namespace headroom
