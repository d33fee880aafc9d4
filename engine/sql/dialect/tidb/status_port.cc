#include "engine/sql/dialect/tidb/status_port.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <memory>

#include "engine/base/text.h"

namespace headroom::tidb {
namespace {

using namespace std::chrono_literals;

// The page is sorted by name, and all that we read comes before TiDB's own half megabyte.
constexpr size_t kMetricsBytes = 128 * kKiB;

size_t Collect(char* data, size_t /*one*/, size_t size, void* target) {
  auto& text = *static_cast<std::string*>(target);
  return text.append(data, size).size() < kMetricsBytes ? size : 0;
}

// Returns whatever arrived, which may be nothing.
std::string FetchMetrics(const std::string& host, int port) {
  std::string text;
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 &curl_easy_cleanup);
  const std::string url =
      fmt::format("http://{}:{}/metrics", Contains(host, ":") ? "[" + host + "]" : host, port);
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, 3L);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, Collect);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &text);
  curl_easy_perform(curl.get());
  return text;
}

template <typename Value>
bool FindMetric(std::string_view metrics, std::string_view name, Value& value) {
  return RE2::PartialMatch({metrics.data(), metrics.size()},
                           fmt::format(R"((?m)^{} (\d[\d.]*(?:e\+[01]\d)?)\n)", name), &value);
}

}  // namespace

// The resident size counts free heap and mapped files, and the heap counts pages never touched.
void InstanceMemory::Add(std::string_view metrics, Clock::time_point now) {
  std::string start;
  double resident = 0;
  double heap = 0;
  if (!FindMetric(metrics, "process_start_time_seconds", start) ||
      !FindMetric(metrics, "process_resident_memory_bytes", resident) ||
      !FindMetric(metrics, "go_memstats_heap_inuse_bytes", heap)) {
    return;
  }
  readings_[start] = {static_cast<Bytes>(std::min({resident, heap + kOutsideHeap, 1e18})), now};
}

std::optional<Bytes> InstanceMemory::Worst(Clock::time_point now) {
  std::erase_if(readings_, [&](const auto& entry) { return now - entry.second.time > 10s; });
  std::optional<Bytes> worst;
  for (const auto& [start, reading] : readings_) worst = std::max(worst.value_or(0), reading.bytes);
  return worst;
}

std::optional<Bytes> StatusPort::MemoryInUse() {
  const std::scoped_lock lock(mutex_);
  const auto now = InstanceMemory::Clock::now();
  if (now >= next_call_) {
    instances_.Add(FetchMetrics(host_, port_), now);
    // The server builds the whole page, and a call that gets no answer holds up the job's thread.
    next_call_ = InstanceMemory::Clock::now() + (instances_.Worst(now) ? 400ms : 10s);
  }
  return instances_.Worst(now);
}

}  // namespace headroom::tidb
