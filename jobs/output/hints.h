#pragma once

#include <string_view>

#include "engine/base/error.h"

namespace headroom {

// Returns where to look first after a failure of this kind. The error's own message is more exact.
std::string_view HintFor(Reason reason);

}  // namespace headroom
