#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <string>

#include "operator/kube/client.h"
#include "operator/kube/object_store.h"

namespace headroom::kube {

// A local copy of the objects of one type in all namespaces. It lags behind the API server, and
// behind other caches, by an unknown time, but no object in it goes back. Thread-safe.
class WatchCache : private ObjectStore {
 public:
  // Called from Run() after an object was added, changed or removed, with its last known state.
  using ChangeHandler = std::function<void(const Json&)>;

  WatchCache(Client& client, Api api, Query selectors, ChangeHandler on_change,
             Indexer indexer = {});

  // Lists, then watches, through any error, until `stop` is requested.
  void Run(const std::stop_token& stop);

  // Whether the first list has arrived.
  bool synced() const { return synced_; }

  using ObjectStore::ForEach;
  using ObjectStore::Get;
  using ObjectStore::Select;
  using ObjectStore::SelectIds;
  using ObjectStore::VersionOf;

 private:
  void Relist();
  void Follow(const std::stop_token& stop);
  void Apply(const std::string& type, const Json& object);

  Client& client_;
  const Api api_;
  const Query selectors_;
  const ChangeHandler on_change_;
  std::string resource_version_;  // Run()'s own. Empty when a list is due.
  std::atomic<bool> synced_ = false;
};

}  // namespace headroom::kube
