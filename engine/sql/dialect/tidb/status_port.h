#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/units.h"

namespace headroom::tidb {

// The memory that tidb-server holds outside Go's heap.
inline constexpr Bytes kOutsideHeap = 64 * kMiB;

// Tracks the memory of TiDB processes, from the text of each one's /metrics. This code does no I/O.
class InstanceMemory {
 public:
  using Clock = std::chrono::steady_clock;

  // Ignores a text that lacks the figures.
  void Add(std::string_view metrics, Clock::time_point now);
  // Returns the highest use among the instances that were seen in the last ten seconds.
  std::optional<Bytes> Worst(Clock::time_point now);

 private:
  struct Reading {
    Bytes bytes = 0;
    Clock::time_point time;
  };

  std::map<std::string, Reading> readings_;  // The key is the process's start time.
};

// Reads memory use from TiDB's status port, for builds that show it nowhere else. It calls only the
// host that the user named, never an address that the server gives; a Service there leads to each
// instance in turn. It is thread-safe.
class StatusPort {
 public:
  StatusPort(std::string host, int port) : host_(std::move(host)), port_(port) {}

  // Returns the highest use of any instance, or nothing while the port does not answer.
  std::optional<Bytes> MemoryInUse();

 private:
  std::string host_;
  int port_;
  std::mutex mutex_;
  InstanceMemory instances_;
  InstanceMemory::Clock::time_point next_call_;
};

}  // namespace headroom::tidb
