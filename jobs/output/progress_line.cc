#include "jobs/output/progress_line.h"

#include <algorithm>

#include "engine/sizing/quantity.h"

namespace headroom {

std::string ProgressText(const Progress& progress) {
  std::string text = progress.stage;
  if (progress.tables_total > 0) {
    text += fmt::format(" {}%  {}/{} tables", progress.percent, progress.tables_done,
                        progress.tables_total);
  }
  if (progress.bytes > 0) {
    text += fmt::format("  {}  {}/s", FormatSize(progress.bytes),
                        FormatSize(progress.bytes_per_second));
  }
  if (progress.eta_seconds)
    text += "  ETA " + FormatDuration(std::chrono::seconds(*progress.eta_seconds));
  if (const int64_t growth = progress.history_list_growth.value_or(0); growth > 0)
    text += fmt::format("  history list +{}", growth);
  if (!progress.waiting_detail.empty())
    return fmt::format("{}  waiting for {}: {}", text, progress.waiting_for,
                       progress.waiting_detail);
  if (!progress.waiting_for.empty()) return text + "  waiting for " + progress.waiting_for;
  if (progress.active_threads > 0) text += "  " + Count(progress.active_threads, "thread");
  return text;
}

std::string ProgressBar(const Progress& progress, int width) {
  const int cells = std::clamp(width - 70, 10, 40);
  const int filled = cells * progress.percent / 100;
  std::string line =
      fmt::format("[{:#<{}}{:-<{}}] {}", "", filled, "", cells - filled, ProgressText(progress));
  // While the job waits, the cause matters more than the figures.
  if (std::ssize(line) >= width && !progress.waiting_for.empty()) {
    line = fmt::format("{}% ", progress.percent) +
           ProgressText({.stage = progress.stage,
                         .waiting_for = progress.waiting_for,
                         .waiting_detail = progress.waiting_detail});
  }
  return line.substr(0, std::max(width - 1, 0));
}

}  // namespace headroom
