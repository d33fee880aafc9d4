#pragma once

#include <filesystem>
#include <memory>

#include "engine/storage/storage.h"

namespace headroom {

// Returns storage in a local or mounted folder. It keeps what it reads and writes out of the page
// cache, which a cgroup counts against the job.
std::unique_ptr<Storage> OpenLocalFolder(std::filesystem::path path);

}  // namespace headroom
