#include "engine/csv/survey.h"

namespace headroom {

Manifest SurveyCsv(JobContext& /*context*/, const Input& input) {
  throw Error(Reason::kUnsupportedDump, "cannot read {} as CSV", input.location());
}

}  // namespace headroom
