#include "operator/kube/watch_cache.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "engine/base/clock.h"
#include "operator/kube/backoff.h"

namespace headroom::kube {
namespace {

using namespace std::chrono_literals;

}  // namespace

WatchCache::WatchCache(Client& client, Api api, Query selectors, ChangeHandler on_change,
                       Indexer indexer)
    : ObjectStore(std::move(indexer)),
      client_(client),
      api_(api),
      selectors_(std::move(selectors)),
      on_change_(std::move(on_change)) {}

void WatchCache::Run(const std::stop_token& stop) {
  int failures = 0;
  while (!stop.stop_requested()) {
    const auto started = std::chrono::steady_clock::now();
    try {
      if (resource_version_.empty()) Relist();
      Follow(stop);
      failures = 0;
      continue;
    } catch (const ApiError& error) {
      // 410: our version is too old. 504: it is too new, as after a restore of etcd.
      if (error.code() == 410 || error.code() == 504) resource_version_.clear();
      spdlog::warn("watching {}: {}{}", api_.plural, error.what(),
                   error.code() == 404 ? "; apply the CRDs" : "");
    } catch (const std::exception& error) {
      spdlog::warn("watching {}: {}", api_.plural, error.what());
    }
    if (std::chrono::steady_clock::now() - started > 2min) failures = 0;
    Sleep(Jittered(Backoff(failures++, 800ms, 30s)), stop);
  }
}

// Object by object, so that the old and the new copy are never both in memory.
void WatchCache::Relist() {
  const std::vector<Id> known = Ids();
  std::set<Id> vanished(known.begin(), known.end());
  resource_version_ = client_.ListEach(api_, "", selectors_, [&](const Json& object) {
    const Id id(Namespace(object), Name(object));
    vanished.erase(id);
    if (VersionOf(id.first, id.second) == ResourceVersion(object)) return;
    const Json before = Get(id.first, id.second);
    Put(object);
    if (!before.is_null() && Uid(before) != Uid(object)) on_change_(before);
    on_change_(object);
  });
  for (const Id& id : vanished) {
    const Json before = Get(id.first, id.second);
    Erase(id);
    on_change_(before);
  }
  synced_ = true;
}

void WatchCache::Follow(const std::stop_token& stop) {
  const auto started = std::chrono::steady_clock::now();
  const std::string from = resource_version_;
  client_.Watch(api_, "", selectors_, from, stop,
                [this](const std::string& type, const Json& object) { Apply(type, object); });
  if (!stop.stop_requested() && resource_version_ == from &&
      std::chrono::steady_clock::now() - started < 1s) {
    throw TransportError("the watch closed at once");
  }
}

void WatchCache::Apply(const std::string& type, const Json& object) {
  resource_version_ = ResourceVersion(object);
  if (type == "BOOKMARK") return;
  if (type == "DELETED") {
    Erase({Namespace(object), Name(object)});
  } else {
    Put(object);
  }
  on_change_(object);
}

}  // namespace headroom::kube
