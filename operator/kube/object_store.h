#pragma once

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "operator/kube/object.h"

namespace headroom::kube {

// One way to find an object. Those under one term are ordered by rank, then by name.
struct IndexEntry {
  std::string term;
  std::string rank;
};

// Objects of one type, kept as compressed text, a small part of what they take parsed. Each read
// parses a copy, so look objects up by name or by term rather than visiting all. Thread-safe.
class ObjectStore {
 public:
  using Id = std::pair<std::string, std::string>;  // Namespace and name.
  // Must not throw.
  using Indexer = std::function<std::vector<IndexEntry>(const Json&)>;

  static constexpr size_t kAll = std::numeric_limits<size_t>::max();

  explicit ObjectStore(Indexer indexer) : indexer_(std::move(indexer)) {}

  // Null if there is no such object.
  Json Get(const std::string& ns, const std::string& name) const;
  // Empty if there is no such object.
  std::string VersionOf(const std::string& ns, const std::string& name) const;

  // The first `limit` objects under `term`.
  std::vector<Json> Select(const std::string& term, size_t limit = kAll) const;
  std::vector<Id> SelectIds(const std::string& term, size_t limit = kAll) const;

  std::vector<Id> Ids() const;
  // Parses one object at a time, and holds no lock while `visit` runs.
  void ForEach(const std::function<void(const Json&)>& visit) const;

  void Put(const Json& object);
  void Erase(const Id& id);

 private:
  struct Stored {
    std::shared_ptr<const std::string> packed;
    std::string version;
    std::vector<IndexEntry> entries;
  };

  void EraseLocked(const Id& id);

  const Indexer indexer_;
  mutable std::mutex mutex_;
  std::map<Id, Stored> objects_;
  std::set<std::tuple<std::string, std::string, Id>> index_;
};

}  // namespace headroom::kube
