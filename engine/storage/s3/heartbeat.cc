#include "engine/storage/s3/heartbeat.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/storage/s3/uploads.h"

namespace headroom::s3 {

Heartbeat::~Heartbeat() {
  for (const std::string& id : open_) client_.SendCleanup(AbortRequest(key_, id));
}

bool Heartbeat::Beat() {
  try {
    works_ = works_ && TryBeat();
  } catch (const Error& error) {
    if (error.reason() != Reason::kStorageFailed) throw;
    spdlog::warn("The bucket will keep a copy of the lock for each renewal: {}.", error.what());
    works_ = false;
  }
  return works_;
}

// The upload before the newest stays too, so that a listing during a beat cannot miss them all.
bool Heartbeat::TryBeat() {
  const std::string previous = open_.empty() ? "" : open_.back();
  const std::string newest =
      UploadIdIn(client_.Send(BeginRequest(key_, client_.settings().new_object_headers)));
  if (newest.empty()) return false;
  open_.push_back(newest);
  bool is_visible = false;
  // The listing also has those whose replies were lost.
  for (const Upload& upload : ListUploads(client_, key_)) {
    is_visible |= upload.id == newest;
    if (upload.id != newest && upload.id != previous) client_.Send(AbortRequest(key_, upload.id));
  }
  if (is_visible)
    std::erase_if(open_, [&](const std::string& id) { return id != newest && id != previous; });
  return is_visible;
}

void Heartbeat::Clear(Client& client, const std::string& key) {
  for (const Upload& upload : ListUploads(client, key))
    client.SendCleanup(AbortRequest(key, upload.id));
}

}  // namespace headroom::s3
