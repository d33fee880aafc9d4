#include "operator/kube/watch_cache.h"

#include <spdlog/spdlog.h>

#include <thread>
#include <utility>

#include "engine/base/clock.h"
#include "operator/kube/backoff.h"

namespace headroom::kube {
namespace {

using namespace std::chrono_literals;

// Returns the namespaces in the form that the client takes.
std::vector<std::string> Scopes(const std::vector<std::string>& namespaces) {
  return namespaces.empty() ? std::vector<std::string>{""} : namespaces;
}

}  // namespace

WatchCache::WatchCache(Client& client, Api api, Query selectors, ChangeHandler on_change,
                       Indexer indexer)
    : ObjectStore(std::move(indexer)),
      client_(client),
      api_(api),
      selectors_(std::move(selectors)),
      on_change_(std::move(on_change)) {}

void WatchCache::Run(const std::vector<std::string>& namespaces, const std::stop_token& stop) {
  const std::vector<std::string> scopes = Scopes(namespaces);
  std::atomic<size_t> unlisted = scopes.size();
  std::vector<std::jthread> threads;
  threads.reserve(scopes.size());
  for (const std::string& ns : scopes) threads.emplace_back([&] { Mirror(ns, stop, unlisted); });
}

bool WatchCache::CanList(const std::vector<std::string>& namespaces) const {
  for (const std::string& ns : Scopes(namespaces)) {
    try {
      client_.CheckList(api_, ns);
    } catch (const std::exception& error) {
      LogFailure(ns, error);
      return false;
    }
  }
  return true;
}

void WatchCache::Mirror(const std::string& ns, const std::stop_token& stop,
                        std::atomic<size_t>& unlisted) {
  std::string version;  // It is empty when a list is due.
  bool listed = false;
  int failures = 0;
  while (!stop.stop_requested()) {
    const auto started = std::chrono::steady_clock::now();
    try {
      if (version.empty()) version = Relist(ns);
      if (!std::exchange(listed, true) && --unlisted == 0) synced_ = true;
      Follow(ns, version, stop);
      failures = 0;
      continue;
    } catch (const ApiError& error) {
      // 410: our version is too old. 504: it is too new, as after a restore of etcd.
      if (error.code() == 410 || error.code() == 504) version.clear();
      LogFailure(ns, error);
    } catch (const std::exception& error) {
      LogFailure(ns, error);
    }
    if (std::chrono::steady_clock::now() - started > 2min) failures = 0;
    Sleep(Jittered(Backoff(failures++, 800ms, 30s)), stop);
  }
}

// Replaces the objects one by one, so that the old and the new copy are never both in memory.
std::string WatchCache::Relist(const std::string& ns) {
  std::set<Id> vanished;
  for (const Id& id : Ids()) {
    if (ns.empty() || id.first == ns) vanished.insert(id);
  }
  std::string version = client_.ListEach(api_, ns, selectors_, [&](const Json& object) {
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
  return version;
}

void WatchCache::Follow(const std::string& ns, std::string& version, const std::stop_token& stop) {
  const auto started = std::chrono::steady_clock::now();
  const std::string from = version;
  client_.Watch(api_, ns, selectors_, from, stop, [&](const std::string& type, const Json& object) {
    if (type != "BOOKMARK") Apply(type, object);
    version = ResourceVersion(object);
  });
  if (!stop.stop_requested() && version == from &&
      std::chrono::steady_clock::now() - started < 1s) {
    throw TransportError("the watch closed at once");
  }
}

void WatchCache::Apply(const std::string& type, const Json& object) {
  if (type == "DELETED") {
    Erase({Namespace(object), Name(object)});
  } else {
    Put(object);
  }
  on_change_(object);
}

void WatchCache::LogFailure(const std::string& ns, const std::exception& error) const {
  const auto* refusal = dynamic_cast<const ApiError*>(&error);
  spdlog::warn("watching {}{}{}: {}{}", api_.plural, ns.empty() ? "" : " in ", ns, error.what(),
               refusal != nullptr && refusal->code() == 404 ? "; apply the CRDs" : "");
}

}  // namespace headroom::kube
