#include "engine/script/fate.h"

namespace headroom {

TableAction DecideThing(const Treatment& treatment, const std::optional<Occupant>& occupant,
                        IfExists if_exists) {
  const bool uses = treatment.fills || treatment.alters;
  if (!occupant) {
    if (treatment.defines) return TableAction::kCreate;
    return uses ? TableAction::kRefuseMissing : TableAction::kResume;
  }
  if (treatment.defines && if_exists == IfExists::kReplace) return TableAction::kReplace;
  if (treatment.defines ? if_exists == IfExists::kFail
                        : treatment.destroys && if_exists != IfExists::kReplace) {
    return TableAction::kRefuseExisting;
  }
  if (!occupant->is_table)
    return treatment.fills ? TableAction::kRefuseExisting : TableAction::kResume;
  if (!treatment.fills && (!treatment.defines || if_exists == IfExists::kAppend))
    return TableAction::kResume;
  // A table that the file does not define cannot be replaced, but its rows can.
  if (if_exists == IfExists::kTruncate || if_exists == IfExists::kReplace)
    return TableAction::kTruncate;
  if (occupant->empty) return TableAction::kAdopt;
  if (if_exists == IfExists::kFail) return TableAction::kRefuseExisting;
  return occupant->transactional ? TableAction::kAppend : TableAction::kRefuseUntransactional;
}

}  // namespace headroom
