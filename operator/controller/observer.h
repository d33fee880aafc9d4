#pragma once

#include "operator/controller/caches.h"
#include "operator/controller/decide.h"

namespace headroom::controller {

// Where an attempt's Job and pod are read. Other resources always come from the caches, and what is
// not watched from the API server.
enum class Source { kCaches, kApiServer };

// Gathers what Decide() needs to know about a resource in its present state, and no more.
// Changes nothing. Thread-safe.
class Observer {
 public:
  Observer(kube::Client& client, const Caches& caches) : client_(client), caches_(caches) {}

  Observation Observe(const Resource& resource, Source source, Time now) const;

 private:
  JobObjects ObserveAttempt(const Resource& resource, Source source, Time now) const;
  Server ObserveServer(const Resource& resource) const;
  ServerObjects FindService(const std::string& host, const std::string& ns, int hops_left) const;
  Neighbours ObserveNeighbours(const Resource& resource, const ServerStatus& server) const;

  kube::Client& client_;
  const Caches& caches_;
};

}  // namespace headroom::controller
