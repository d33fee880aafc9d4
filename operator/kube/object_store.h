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

// One way to find an object. The objects under one term are ordered by rank, then by name.
struct IndexEntry {
  std::string term;
  std::string rank;
};

// Stores objects of one type as compressed text, which takes far less memory than their parsed
// form. Each read parses a copy, so look objects up by name or by term rather than visiting all. It
// is safe for concurrent use.
class ObjectStore {
 public:
  using Id = std::pair<std::string, std::string>;  // The namespace and the name.
  // Returns an object's index entries. It must not throw.
  using Indexer = std::function<std::vector<IndexEntry>(const Json&)>;

  static constexpr size_t kAll = std::numeric_limits<size_t>::max();

  explicit ObjectStore(Indexer indexer) : indexer_(std::move(indexer)) {}

  // Returns the object, or null if there is none.
  Json Get(const std::string& ns, const std::string& name) const;
  // Returns the object's resourceVersion, or "" if there is no such object.
  std::string VersionOf(const std::string& ns, const std::string& name) const;

  // Returns the first `limit` objects under `term`.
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
