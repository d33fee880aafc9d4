#pragma once

#include <string>

#include "engine/base/progress.h"

namespace headroom {

// Returns a line such as "Dumping 42%  3/16 tables  160 MiB  80 MiB/s  ETA 3s  4 threads".
std::string ProgressText(const Progress& progress);

// Returns the progress line with a bar, in fewer than `width` columns.
std::string ProgressBar(const Progress& progress, int width);

}  // namespace headroom
