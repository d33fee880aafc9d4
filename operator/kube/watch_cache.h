#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "operator/kube/client.h"

namespace headroom::kube {

// A local copy of the objects of one type in all namespaces. It lags behind the API server, and
// behind other caches, by an unknown time. Thread-safe.
class WatchCache {
 public:
  using Object = std::shared_ptr<const Json>;
  // Called from Run() after an object was added, changed or removed, with its last known state.
  using ChangeHandler = std::function<void(const Json&)>;

  WatchCache(Client& client, Api api, Query selectors, ChangeHandler on_change);

  // Lists, then watches, through any error, until `stop` is requested.
  void Run(const std::stop_token& stop);

  // Whether the first list has arrived.
  bool synced() const { return synced_; }

  // A copy of the object, or null.
  Json Get(const std::string& ns, const std::string& name) const;
  std::vector<Object> All() const;

 private:
  using Objects = std::map<std::pair<std::string, std::string>, Object>;

  void Relist();
  void Follow(const std::stop_token& stop);
  void Apply(const std::string& type, Json object);

  Client& client_;
  const Api api_;
  const Query selectors_;
  const ChangeHandler on_change_;
  std::string resource_version_;  // Run()'s own. Empty when a list is due.
  std::atomic<bool> synced_ = false;
  mutable std::mutex mutex_;
  Objects objects_;
};

}  // namespace headroom::kube
