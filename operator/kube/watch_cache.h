#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "operator/kube/client.h"
#include "operator/kube/object_store.h"

namespace headroom::kube {

// A local copy of the objects of one type. It lags behind the API server, and behind other caches,
// by an unknown time, but no object in it goes back to an older version. It is safe for concurrent
// use.
class WatchCache : private ObjectStore {
 public:
  // Run() calls it after an object was added, changed or removed, with its last known state.
  using ChangeHandler = std::function<void(const Json&)>;

  WatchCache(Client& client, Api api, Query selectors, ChangeHandler on_change,
             Indexer indexer = {});

  // Lists, then watches, through any error, until `stop` is requested. An empty `namespaces` means
  // all.
  void Run(const std::vector<std::string>& namespaces, const std::stop_token& stop);

  // Returns whether Run() would be able to list. If not, logs why.
  bool CanList(const std::vector<std::string>& namespaces) const;

  // Returns whether the first list of each namespace has arrived.
  bool synced() const { return synced_; }

  using ObjectStore::ForEach;
  using ObjectStore::Get;
  using ObjectStore::Select;
  using ObjectStore::SelectIds;
  using ObjectStore::VersionOf;

 private:
  void Mirror(const std::string& ns, const std::stop_token& stop, std::atomic<size_t>& unlisted);
  // Returns the version to watch from.
  std::string Relist(const std::string& ns);
  void Follow(const std::string& ns, std::string& version, const std::stop_token& stop);
  void Apply(const std::string& type, const Json& object);
  void LogFailure(const std::string& ns, const std::exception& error) const;

  Client& client_;
  const Api api_;
  const Query selectors_;
  const ChangeHandler on_change_;
  std::atomic<bool> synced_ = false;
};

}  // namespace headroom::kube
