#include "operator/kube/object_store.h"

#include <zstd.h>

#include <stdexcept>
#include <utility>

namespace headroom::kube {
namespace {

size_t Checked(size_t result) {
  if (ZSTD_isError(result) != 0) throw std::runtime_error(ZSTD_getErrorName(result));
  return result;
}

std::string Pack(const Json& object) {
  const std::string text = object.dump();
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const size_t size = ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1);
  return packed.substr(0, Checked(size));
}

Json Unpack(const std::string& packed) {
  std::string text(ZSTD_getFrameContentSize(packed.data(), packed.size()), '\0');
  Checked(ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size()));
  return Json::parse(text);
}

}  // namespace

Json ObjectStore::Get(const std::string& ns, const std::string& name) const {
  std::unique_lock lock(mutex_);
  const auto found = objects_.find({ns, name});
  if (found == objects_.end()) return nullptr;
  const std::shared_ptr<const std::string> packed = found->second.packed;
  lock.unlock();
  return Unpack(*packed);
}

std::string ObjectStore::VersionOf(const std::string& ns, const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find({ns, name});
  return found == objects_.end() ? "" : found->second.version;
}

std::vector<Json> ObjectStore::Select(const std::string& term, size_t limit) const {
  std::vector<Json> objects;
  for (const auto& [ns, name] : SelectIds(term, limit)) {
    if (Json object = Get(ns, name); !object.is_null()) objects.push_back(std::move(object));
  }
  return objects;
}

std::vector<ObjectStore::Id> ObjectStore::SelectIds(const std::string& term, size_t limit) const {
  const std::lock_guard lock(mutex_);
  std::vector<Id> ids;
  for (auto entry = index_.lower_bound({term, "", Id()});
       entry != index_.end() && std::get<0>(*entry) == term && ids.size() < limit; ++entry) {
    ids.push_back(std::get<Id>(*entry));
  }
  return ids;
}

std::vector<ObjectStore::Id> ObjectStore::Ids() const {
  const std::lock_guard lock(mutex_);
  std::vector<Id> ids;
  ids.reserve(objects_.size());
  for (const auto& [id, stored] : objects_) ids.push_back(id);
  return ids;
}

void ObjectStore::ForEach(const std::function<void(const Json&)>& visit) const {
  for (const auto& [ns, name] : Ids()) {
    if (const Json object = Get(ns, name); !object.is_null()) visit(object);
  }
}

void ObjectStore::Put(const Json& object) {
  Stored stored{.packed = std::make_shared<const std::string>(Pack(object)),
                .version = ResourceVersion(object)};
  if (indexer_) stored.entries = indexer_(object);
  const Id id(Namespace(object), Name(object));

  const std::lock_guard lock(mutex_);
  EraseLocked(id);
  for (const IndexEntry& entry : stored.entries) index_.emplace(entry.term, entry.rank, id);
  objects_.emplace(id, std::move(stored));
}

void ObjectStore::Erase(const Id& id) {
  const std::lock_guard lock(mutex_);
  EraseLocked(id);
}

void ObjectStore::EraseLocked(const Id& id) {
  const auto found = objects_.find(id);
  if (found == objects_.end()) return;
  for (const IndexEntry& entry : found->second.entries) index_.erase({entry.term, entry.rank, id});
  objects_.erase(found);
}

}  // namespace headroom::kube
