#pragma once

// What becomes of the statements about one thing of an SQL file. Pure.

#include <optional>

#include "engine/import/table_decision.h"

namespace headroom {

// Checkpoints hold these numbers.
enum class Fate {
  kSkip = 0,
  kMake = 1,  // It is the file's own, and every statement about it runs.
  kKeep = 2,  // It was there, so it is neither dropped nor created.
};

// What the file does to it.
struct Treatment {
  bool defines = false;  // Creates or drops it.
  bool fills = false;    // Adds rows, or empties it.
  bool alters = false;
  bool destroys = false;  // Alters it in a way that may drop data.
};

// What the target has under its name.
struct Occupant {
  bool is_table = true;
  bool transactional = true;
  bool empty = false;
};

// kResume leaves it as it is.
TableAction DecideThing(const Treatment& treatment, const std::optional<Occupant>& occupant,
                        IfExists if_exists);

}  // namespace headroom
