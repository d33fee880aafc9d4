#include "engine/run/archive_job.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "engine/binlog/recorder.h"
#include "engine/extract/writer/folder_claim.h"
#include "engine/run/import_job.h"
#include "engine/runtime/watch/heartbeat.h"
#include "engine/series/recovery_window.h"
#include "engine/sizing/quantity.h"
#include "engine/sizing/retry.h"
#include "engine/storage/side_file.h"

namespace headroom {
namespace {

// One stay on one server, for as long as its connections last.
class Archiver {
 public:
  Archiver(const JobRequest& request, Tracker& tracker, const std::stop_token& stop)
      : request_(request),
        options_(request.archive),
        tracker_(tracker),
        attempt_(request, retry_state_, tracker, stop),
        largest_event_(binlog::LargestEvent(attempt_.job_memory())),
        // A stop leaves it time to store what it has.
        folder_(OpenStorage(request.location)) {}

  Summary Run() try {
    Server server(request_.endpoint, request_.session_variables, attempt_.stop());
    const Heartbeat heartbeat(server, std::bind_front(&Attempt::Abort, &attempt_));
    binlog::ServerLog log(server, largest_event_, attempt_.stop());
    tracker_.SetServer({ReadServerIdentity(log.control()), ReadStartTime(log.control())});
    NoteSettings(log.control());
    ClaimArchive();
    attempt_.Begin(kJobBaseCost);
    tracker_.SetStage("Archiving");
    try {
      Copy(log, log.FindStart(last_));
    } catch (const binlog::Diverged&) {
      Copy(log, log.NewChain("the server has other transactions under the archive's last GTIDs"));
    }
    return Summarize();
  } catch (const Error& error) {
    throw attempt_.abort_cause().value_or(error);
  }

 private:
  using Clock = std::chrono::steady_clock;

  void NoteSettings(Connection& control) {
    NoteIfExposed(attempt_, control);
    const std::string format = control.FirstRow("SELECT @@GLOBAL.binlog_format").at(0);
    if (format == "ROW") return;
    tracker_.Note(
        fmt::format("The server's binlog_format is {}, and no restore passes DML that is logged as "
                    "a statement; "
                    "set it to ROW.",
                    format));
  }

  void ClaimArchive() {
    bool is_archive = false;
    std::string stranger;
    folder_->ForEachName([&](const std::string& name) {
      is_archive = is_archive || name == binlog::kArchiveFile;
      if (!name.starts_with('.') && !binlog::NumberIn(name)) stranger = name;
    });
    if (!is_archive && !stranger.empty()) {
      throw Error(Reason::kFolderInUse,
                  "{} holds other files, such as {}; give the archive a folder of its own",
                  folder_->location(), stranger);
    }
    if (!AwaitLock(*folder_, kLockFile, tracker_, attempt_.stop())) {
      throw Error(Reason::kLockTimeout, "another process is archiving into {}; let it end",
                  folder_->location());
    }
    if (!is_archive)
      WriteWholeFile(*folder_, binlog::kArchiveFile, "Headroom's archive of a binary log\n");
    const binlog::Archive archive(*folder_);
    if (!archive.empty()) last_ = archive.At(archive.last());
    try {
      folder_->ForEachName([&](const std::string& name) {
        if (name.starts_with(kPartialPrefix) || binlog::NumberIn(name) > archive.last())
          folder_->Remove(name);
      });
    } catch (const Error& error) {
      if (error.reason() != Reason::kStorageFailed) throw;
      tracker_.Note(fmt::format("What a killed run had begun to write stays: {}.", error.what()));
    }
  }

  void Copy(binlog::ServerLog& log, const binlog::Start& start) {
    const std::vector<age::Recipient> recipients = request_.Recipients();
    binlog::Recorder recorder(*folder_, attempt_.budget(),
                              {log.identity(), log.numbering(), largest_event_, recipients,
                               [this](const std::string& what) { NoteBreak(what); },
                               [this](Bytes bytes) {
                                 ++transactions_;
                                 tracker_.Add({.bytes = bytes});
                               }},
                              last_, start);
    const Instant began = log.Now();
    // The first segment comes soon, so that the window is known.
    Clock::time_point due = Clock::now() + std::chrono::seconds(1);
    const auto take = [&](std::string_view event) {
      recorder.Take(event);
      if (!options_.follow || Clock::now() < due || !recorder.CanCut()) return true;
      const Instant now = log.Now();
      recorder.NoteTime(now, !log.is_replica() && recorder.position().Covers(log.End()));
      Store(recorder);
      due = Clock::now() + options_.flush_interval;
      return true;
    };
    try {
      log.Read(start, options_.follow, take);
      if (options_.follow || !recorder.CanCut())
        throw Error(Reason::kServerLost, "the server has stopped sending its log");
    } catch (const Error&) {
      // It may be all that is left of a server that has died.
      if (recorder.CanCut()) recorder.Cut();
      throw;
    }
    recorder.NoteTime(began, !log.is_replica());
    Store(recorder);
  }

  void NoteBreak(const std::string& what) {
    // With the wrong binlog_format, every transaction is one.
    constexpr size_t kMostBreaks = 5;
    survey_due_ = {};
    if (breaks_.size() == kMostBreaks) return;
    breaks_.push_back(what);
    tracker_.Note(fmt::format("No restore can pass {}.", what));
  }

  void Store(binlog::Recorder& recorder) {
    if (!recorder.Cut()) {
      try {
        PutSideFile(request_.location, binlog::kIdleFile, binlog::DescriptionText(recorder.Idle()),
                    {});
      } catch (const Error& error) {
        // Some buckets allow no overwriting.
        if (error.reason() != Reason::kStorageFailed) throw;
        recorder.Cut(/*even_if_idle=*/true);
      }
    }
    if (!request_.companion.empty() && (window_.start.empty() || Clock::now() >= survey_due_))
      SurveyDumps();
    if (request_.companion.empty()) window_.problem = DescribeBreak(recorder.Idle());
    window_.end = FormatInstant(recorder.Idle().through);
    tracker_.SetWindow(window_);
  }

  // Trouble with the dumps must not stop the archive.
  void SurveyDumps() try {
    survey_due_ = Clock::now() + 10 * options_.flush_interval;
    const binlog::Archive archive(*folder_);
    const Coverage coverage =
        SurveyCoverage(archive, request_.companion, attempt_.job_memory(), attempt_.stop());
    window_ = coverage.window;
    const int64_t first_kept = coverage.first_needed.value_or(archive.first());
    if (!options_.prune || first_kept <= archive.first()) return;
    RemoveSegments(*folder_, archive.first(), first_kept);
    spdlog::info("Removed {} that no dump needs.", Count(first_kept - archive.first(), "segment"));
  } catch (const Error& error) {
    if (error.reason() == Reason::kInterrupted) throw;
    window_ = {.problem = error.what()};
    tracker_.Note(
        fmt::format("The dumps could not be read, or the segments removed: {}.", error.what()));
  }

  Summary Summarize() const {
    Summary summary{fmt::format(
        "Archived {} ({}) to {}, which reaches to {}", Count(transactions_, "transaction"),
        FormatSize(tracker_.progress().bytes), folder_->location(), window_.end)};
    if (!window_.start.empty()) {
      AddSentence(summary, "Any moment from " + window_.start + " on can be restored");
    } else if (!breaks_.empty()) {
      summary.partial = true;
      AddSentence(summary,
                  fmt::format("But no restore can pass {}; take a new dump", ListSome(breaks_, 2)));
    } else if (!window_.problem.empty() && !request_.companion.empty()) {
      AddSentence(summary, "But " + window_.problem);
    }
    for (const std::string& dump : window_.dumps_without_position)
      tracker_.Note(fmt::format("The archive cannot go on from {}.", dump));
    tracker_.SetStage("Done");
    return summary;
  }

  const JobRequest& request_;
  const ArchiveOptions& options_;
  Tracker& tracker_;
  RetryState retry_state_{request_};
  Attempt attempt_;
  Bytes largest_event_;
  std::unique_ptr<Storage> folder_;
  std::optional<binlog::Segment> last_;
  int64_t transactions_ = 0;
  std::vector<std::string> breaks_;
  RecoveryWindow window_;
  Clock::time_point survey_due_;
};

}  // namespace

Summary RunArchive(const JobRequest& request, Tracker& tracker, const std::stop_token& stop) {
  constexpr std::chrono::seconds kLongestWait(15);
  for (std::chrono::seconds wait(1);; wait = std::min(2 * wait, kLongestWait)) {
    const auto start = std::chrono::steady_clock::now();
    try {
      return Archiver(request, tracker, stop).Run();
    } catch (const Error& error) {
      // A store that has worked is full or between two keys, and will be mended.
      const bool may_pass = OutcomeOf(error.reason()) != Outcome::kFailed ||
                            (error.reason() == Reason::kStorageFailed && tracker.progress().window);
      // At a terminal, a host that never answered is more likely misspelt than restarting.
      if (!request.archive.follow || !may_pass || stop.stop_requested() ||
          !(request.in_pod || tracker.server()))
        throw;
      if (std::chrono::steady_clock::now() - start > kLongestWait) wait = std::chrono::seconds(1);
      spdlog::warn("{}. Trying again.", error.what());
      const auto pause = tracker.Pause("Retry", error.what());
      Sleep(wait, stop);
      ThrowIfStopped(stop);
    }
  }
}

}  // namespace headroom
