#include "engine/import/table_decision.h"

namespace headroom {

TableAction DecideTable(const TableFacts& facts, IfExists if_exists) {
  // Whatever a checkpoint says of a table that has since been dropped is void.
  if (!facts.exists) return facts.data_only ? TableAction::kRefuseMissing : TableAction::kCreate;
  // Once the import is done, what becomes of the rows is the owner's business.
  if (facts.stage == TableStage::kDone) return TableAction::kResume;
  if (facts.stage > TableStage::kCreating)
    return facts.counts_rows && facts.empty ? TableAction::kAdopt : TableAction::kResume;
  if (if_exists == IfExists::kReplace) return TableAction::kReplace;
  if (if_exists == IfExists::kTruncate) return TableAction::kTruncate;
  if ((facts.stage == TableStage::kCreating || facts.data_only) && facts.empty)
    return TableAction::kAdopt;
  if (if_exists == IfExists::kFail) return TableAction::kRefuseExisting;
  // After a kill, our rows could not be told from those that were there.
  return facts.transactional ? TableAction::kAppend : TableAction::kRefuseUntransactional;
}

}  // namespace headroom
