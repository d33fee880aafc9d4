#pragma once

#include <map>
#include <mutex>

#include "operator/controller/caches.h"
#include "operator/controller/policy/decide.h"
#include "operator/controller/policy/leftovers.h"
#include "operator/controller/schedule/decide.h"

namespace headroom::controller {

// Where a resource's own Job, pod and runs are read. Other resources always come from the caches,
// and what is not watched from the API server.
enum class Source { kCaches, kApiServer };

// Gathers what Decide() needs to know about a resource in its present state, and no more. Changes
// nothing. It is safe for concurrent use.
class Observer {
 public:
  Observer(kube::Client& client, const Caches& caches,
           std::chrono::seconds patience_with_strangers = kPatienceWithStrangers)
      : client_(client), caches_(caches), patience_with_strangers_(patience_with_strangers) {}

  Observation Observe(const Resource& resource, Source source, Time now) const;
  ScheduleObservation Observe(const Schedule& schedule, Source source, Time now) const;

  // Returns the memory that the fullest of the server's containers uses, or nothing unless the
  // cluster answers within moments. Never throws.
  std::optional<Bytes> MeasureServer(const Server& server) const;

  // It reads from the caches.
  OwnedObjects ObjectsOwnedBy(const Json& owner) const;

 private:
  std::vector<Resource> DumpReaders() const;
  std::vector<Resource> RunsOf(const Json& schedule, JobKind kind, Source source) const;
  // Returns all of a Job's objects but its log.
  JobObjects ObserveJob(const Json& owner, const std::string& name, bool was_seen, Source source,
                        Time start, Time now, std::optional<int> shards = std::nullopt) const;
  JobObjects ObserveHelperJob(const Json& owner, const std::optional<HelperJob>& helper,
                              Source source, Time now) const;
  JobObjects ObserveAttempt(const Resource& resource, Source source, Time now) const;
  bool TakeLogTurn(const std::string& job_uid, Time now, std::chrono::seconds interval) const;
  std::optional<std::string> ReadLog(const Json& pod) const;
  void ReadShardLogs(std::vector<ShardPod>& shards, bool while_they_run) const;
  Server ObserveServer(const Resource& resource) const;
  std::vector<Json> ListPods(const std::string& ns, const kube::Query& query) const;
  ServerObjects FindService(const std::string& host, const std::string& ns, int hops_left) const;
  Neighbours ObserveNeighbours(const Resource& resource, const ServerStatus& server,
                               Time now) const;

  kube::Client& client_;
  const Caches& caches_;
  const std::chrono::seconds patience_with_strangers_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Time> next_log_turns_;
};

}  // namespace headroom::controller
