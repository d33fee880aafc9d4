#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "engine/base/locate.h"
#include "engine/base/units.h"

namespace headroom {

[[noreturn]] inline void ThrowIo(std::string_view action, const std::filesystem::path& path,
                                 int code = errno) {
  std::string_view fix;
  if (code == ENOSPC || code == EDQUOT) fix = "; free some space or use a larger volume";
  if (code == EACCES) fix = "; check the folder's owner and mode, and in a pod its fsGroup";
  throw Located({Reason::kStorageFailed, "cannot {} {}: {}{}", action, path.string(),
                 std::generic_category().message(code), fix},
                {.file = path.filename()});
}

// An open local file.
class Descriptor {
 public:
  // Dumps hold users' data, so they are closed to other users.
  Descriptor(const std::filesystem::path& path, int flags)
      : fd_(open(path.c_str(), flags | O_CLOEXEC, 0660)) {
    if (fd_ < 0) ThrowIo((flags & O_CREAT) != 0 ? "create" : "open", path);
  }
  ~Descriptor() { close(fd_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return fd_; }
  void DropCache(Bytes end) const { posix_fadvise(fd_, 0, end, POSIX_FADV_DONTNEED); }

 private:
  int fd_;
};

}  // namespace headroom
