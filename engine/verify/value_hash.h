#pragma once

// These functions hash a value to the same number however a server spells it. They do no I/O.

#include <cstdint>
#include <string_view>

#include "engine/sql/catalog/table.h"

namespace headroom {

enum class Spelling : uint8_t {
  kBytes,
  kDigits,  // Exact numbers and times: zeros that pad them do not count.
  kFloat,
  kDouble,
  kJson,  // Spacing, escapes, the order of keys and the spelling of numbers do not count.
};

Spelling SpellingOf(const Column& column);

// Text that does not parse as its kind is hashed as bytes: XXH3, 64 bits.
uint64_t HashValue(Spelling spelling, std::string_view text);

}  // namespace headroom
