#include "jobs/output/console.h"

#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "engine/base/clock.h"
#include "engine/base/row_values.h"
#include "jobs/output/progress_line.h"

namespace headroom {
namespace {

using std::chrono::milliseconds;

// A closed pipe is no reason to abandon the job, so failures are ignored.
void Print(std::FILE* stream, std::string_view text) {
  (void)std::fwrite(text.data(), 1, text.size(), stream);
  (void)std::fflush(stream);
}

int TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

JobResult WithTexts(JobResult result, std::string (*convert)(std::string)) {
  result.message = convert(result.message);
  for (std::string& note : result.notes) note = convert(note);
  for (TableResult& table : result.tables) table.detail = convert(table.detail);
  for (Omission& omission : result.omissions) omission.why = convert(omission.why);
  return result;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable = ShowRowValues(std::string(text));
  std::ranges::replace_if(
      printable, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return printable;
}

class Console::LogSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit LogSink(Console& console) : console_(console) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    const auto level = spdlog::level::to_string_view(message.level);
    console_.Log({level.data(), level.size()}, {message.payload.data(), message.payload.size()});
  }
  void flush_() override {}

  Console& console_;
};

Console::Console(LogFormat format, std::string outcome_file, bool becomes_status)
    : format_(format),
      outcome_file_(std::move(outcome_file)),
      becomes_status_(becomes_status),
      draws_bar_(format == LogFormat::kText && isatty(STDERR_FILENO) == 1) {
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("", std::make_shared<LogSink>(*this)));
}

Console::~Console() { spdlog::default_logger()->sinks().clear(); }

std::jthread Console::Follow(const Tracker& tracker) {
  milliseconds period(format_ == LogFormat::kJson ? 1000 : 10'000);
  if (draws_bar_) period = milliseconds(200);
  return std::jthread([this, &tracker, period](const std::stop_token& stop) {
    while (Sleep(period, stop)) ShowProgress(tracker);
  });
}

void Console::ShowProgress(const Tracker& tracker) {
  const std::scoped_lock lock(mutex_);
  const Progress progress = tracker.progress();
  if (format_ == LogFormat::kJson) {
    Print(stdout, Encode(ProgressReport{progress, tracker.plan()}) + "\n");
  } else if (draws_bar_) {
    bar_ = Printable(ProgressBar(progress, TerminalWidth()));
    Print(stderr, "\r" + bar_ + "\x1B[K");
  } else if (progress.tables_total > 0 && progress.stage != "Done") {
    Print(stderr, Printable(ProgressText(progress)) + "\n");
  }
}

void Console::ShowResult(const JobResult& result) {
  const std::scoped_lock lock(mutex_);
  const std::string outcome =
      Encode(WithTexts(result, becomes_status_ ? HideRowValues : ShowRowValues));
  if (!outcome_file_.empty()) std::ofstream(outcome_file_) << outcome;
  EraseBar();
  bar_.clear();
  const bool succeeded = result.outcome == Outcome::kSucceeded;
  if (!succeeded)
    Print(stderr, fmt::format("headroom: {}: {}\n", result.reason, Printable(result.message)));
  if (format_ == LogFormat::kJson) {
    Print(stdout, outcome + "\n");
  } else if (succeeded) {
    Print(stdout, Printable(result.message) + ".\n");
  }
}

void Console::Log(std::string_view level, std::string_view message) {
  const std::scoped_lock lock(mutex_);
  if (format_ == LogFormat::kJson) {
    Print(stdout, ToLine({{"event", "log"},
                          {"time", UtcNow()},
                          {"level", level},
                          {"message", ShowRowValues(std::string(message))}}) +
                      "\n");
    return;
  }
  EraseBar();
  Print(stderr, fmt::format("{}{}\n{}", level == "info" ? "" : "Note: ", Printable(message), bar_));
}

void Console::EraseBar() {
  if (!bar_.empty()) Print(stderr, "\r\x1B[K");
}

}  // namespace headroom
