#include "engine/memory/budget.h"

#include "engine/base/error.h"
#include "engine/sizing/quantity.h"

namespace headroom {

Reservation::Reservation(Budget& budget, Bytes bytes, std::string_view purpose)
    : budget_(budget), bytes_(bytes) {
  Bytes used = budget.used_;
  do {
    if (used + bytes > budget.limit_) {
      throw Error(Reason::kMemoryLimitTooSmall,
                  "{} needs {}, and the job has only {} left; raise its memory limit", purpose,
                  FormatSize(bytes), FormatSize(budget.limit_ - used));
    }
  } while (!budget.used_.compare_exchange_weak(used, used + bytes));
}

}  // namespace headroom
