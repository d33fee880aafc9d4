#include "operator/kube/watch_cache.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "engine/base/clock.h"
#include "operator/kube/backoff.h"

namespace headroom::kube {
namespace {

using namespace std::chrono_literals;

}  // namespace

WatchCache::WatchCache(Client& client, Api api, Query selectors, ChangeHandler on_change)
    : client_(client),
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

Json WatchCache::Get(const std::string& ns, const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find({ns, name});
  return found == objects_.end() ? Json() : *found->second;
}

std::vector<WatchCache::Object> WatchCache::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<Object> all;
  all.reserve(objects_.size());
  for (const auto& [key, object] : objects_) all.push_back(object);
  return all;
}

void WatchCache::Relist() {
  ObjectList list = client_.List(api_, "", selectors_);
  Objects listed;
  for (Json& item : list.items) {
    Object& slot = listed[{Namespace(item), Name(item)}];
    slot = std::make_shared<const Json>(std::move(item));
  }
  Objects previous;
  {
    const std::lock_guard lock(mutex_);
    previous = std::exchange(objects_, listed);
  }
  resource_version_ = list.resource_version;
  for (const auto& [key, object] : previous) {
    const auto now = listed.find(key);
    if (now == listed.end() || Uid(*now->second) != Uid(*object)) {
      on_change_(*object);
    } else if (ResourceVersion(*now->second) == ResourceVersion(*object)) {
      listed.erase(now);
    }
  }
  for (const auto& [key, object] : listed) on_change_(*object);
  synced_ = true;
}

void WatchCache::Follow(const std::stop_token& stop) {
  const auto started = std::chrono::steady_clock::now();
  const std::string from = resource_version_;
  client_.Watch(api_, "", selectors_, from, stop,
                [this](const std::string& type, Json object) { Apply(type, std::move(object)); });
  if (!stop.stop_requested() && resource_version_ == from &&
      std::chrono::steady_clock::now() - started < 1s) {
    throw TransportError("the watch closed at once");
  }
}

void WatchCache::Apply(const std::string& type, Json object) {
  resource_version_ = ResourceVersion(object);
  if (type == "BOOKMARK") return;
  const auto shared = std::make_shared<const Json>(std::move(object));
  {
    const std::lock_guard lock(mutex_);
    const std::pair key(Namespace(*shared), Name(*shared));
    if (type == "DELETED") {
      objects_.erase(key);
    } else {
      objects_[key] = shared;
    }
  }
  on_change_(*shared);
}

}  // namespace headroom::kube
