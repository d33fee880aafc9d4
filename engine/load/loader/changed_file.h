#pragma once

#include <ctime>
#include <functional>
#include <optional>

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/load/loader/loader.h"

namespace headroom {

// Runs `load`, which loads one SQL or CSV file and returns whether it read the bytes that were
// checked, or nothing if it has paused. `written_at` is the file's time before that check. Throws
// kStorageFailed if the file has changed. If rows of the changed file may be in, it first removes
// `checkpoint`, so that no attempt with the original file takes them for its own. Call it within
// the loader's step.
void LoadUnchanged(const Input& input, std::optional<std::time_t> written_at, Loader& loader,
                   const TableCheckpoint& checkpoint,
                   const std::function<std::optional<bool>()>& load);

}  // namespace headroom
