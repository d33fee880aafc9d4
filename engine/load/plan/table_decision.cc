#include "engine/load/plan/table_decision.h"

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace headroom {
namespace {

[[noreturn]] void RefuseTables(TableAction action, const std::vector<std::string>& tables) try {
  if (action == TableAction::kRefuseMissing) {
    throw Error(Reason::kTableMissing,
                "the target lacks {}, which this import changes and does not create; import the "
                "schema first",
                ListSome(tables));
  }
  if (action == TableAction::kRefuseUntransactional) {
    throw Error(Reason::kTableExists,
                "cannot append to tables that have no transactions, since a retry could repeat "
                "rows: {}; convert "
                "them to InnoDB, or use Replace or Truncate",
                ListSome(tables));
  }
  throw Error(Reason::kTableExists,
              "the target already has {}; rename the import, or say what to do with ifExists "
              "(--if-exists): "
              "Swap, Replace, Truncate or Append",
              ListSome(tables));
} catch (Error& error) {
  error.Locate({tables.front()});
  throw;
}

}  // namespace

TableAction DecideTable(const TableChanges& changes, const TableFacts& facts, IfExists if_exists) {
  using enum TableAction;
  if_exists = ForLoadedTable(if_exists);
  // Whatever a checkpoint says of a table that has since been dropped is void.
  if (!facts.exists) {
    if (changes.defines) return kCreate;
    return changes.fills || changes.expects ? kRefuseMissing : kResume;
  }
  // Once the import is done, what becomes of the rows is the owner's business.
  if (facts.stage == TableStage::kDone) return kResume;
  if (facts.stage > TableStage::kCreating)
    return facts.counts_rows && facts.empty ? kAdopt : kResume;
  if (facts.stage == TableStage::kCreating && facts.empty && !DestroysRows(if_exists))
    return kAdopt;

  if (changes.defines && if_exists == IfExists::kReplace) return kReplace;
  if (changes.defines ? if_exists == IfExists::kFail
                      : changes.destroys && if_exists != IfExists::kReplace) {
    return kRefuseExisting;
  }
  if (!facts.is_table) return changes.fills ? kRefuseExisting : kResume;
  if (!changes.fills && (!changes.defines || if_exists == IfExists::kAppend)) return kResume;
  // A table that the input does not define cannot be replaced, but its rows can.
  if (DestroysRows(if_exists)) return kTruncate;
  if (facts.empty) return kAdopt;
  if (if_exists == IfExists::kFail) return kRefuseExisting;
  // After a kill, our rows could not be told from those that were there.
  return facts.transactional ? kAppend : kRefuseUntransactional;
}

void Refusals::Add(TableAction action, std::string name) {
  using enum TableAction;
  if (action == kRefuseExisting || action == kRefuseUntransactional || action == kRefuseMissing)
    names_[action].push_back(std::move(name));
}

void Refusals::ThrowIfAny() const {
  if (!names_.empty()) RefuseTables(names_.begin()->first, names_.begin()->second);
}

}  // namespace headroom
