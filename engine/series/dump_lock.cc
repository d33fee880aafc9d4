#include "engine/series/dump_lock.h"

#include "engine/storage/s3/url.h"

namespace headroom {

ReadMark MarkAsRead(const std::string& location, const std::stop_token& stop) {
  return s3::IsUrl(location) ? MarkOnS3(location, stop) : MarkInFolder(location, stop);
}

std::unique_ptr<DumpLock> OpenDumpLock(const std::string& location, const std::stop_token& stop) {
  return s3::IsUrl(location) ? OpenS3DumpLock(location, stop) : OpenLocalDumpLock(location);
}

}  // namespace headroom
