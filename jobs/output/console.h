#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "engine/runtime/tracker.h"
#include "jobs/protocol/messages.h"

namespace headroom {

enum class LogFormat { kText, kJson };
constexpr auto EnumNames(LogFormat /*tag*/) { return Spellings("text", "json"); }

// Prints the program's output while it works, spdlog's messages included. JSON lines go to standard
// output. Text goes to standard error, under a progress bar if that is a terminal. Only one Console
// may exist at a time. It is safe for concurrent use.
class Console {
 public:
  // The result also goes to `outcome_file`, unless that is empty. One that `becomes_status` has no
  // row's values.
  Console(LogFormat format, std::string outcome_file, bool becomes_status);
  ~Console();

  // Shows the tracker's progress at intervals, until the returned thread is destroyed.
  [[nodiscard]] std::jthread Follow(const Tracker& tracker);
  void ShowProgress(const Tracker& tracker);
  void ShowResult(const JobResult& result);

 private:
  class LogSink;

  void Log(std::string_view level, std::string_view message);
  void EraseBar();

  LogFormat format_;
  std::string outcome_file_;
  bool becomes_status_;
  bool draws_bar_;
  std::mutex mutex_;
  std::string bar_;
};

// Returns `text` made safe to print, so that names and a server's messages cannot control the
// terminal.
std::string Printable(std::string_view text);

}  // namespace headroom
