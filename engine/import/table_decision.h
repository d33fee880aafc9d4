#pragma once

#include <optional>

#include "engine/base/options.h"

namespace headroom {

enum class TableStage { kCreating, kLoading, kIndexing, kAnalyzing, kDone };
constexpr auto EnumNames(TableStage /*tag*/) {
  return Spellings("creating", "loading", "indexing", "analyzing", "done");
}

// What the checkpoint and the target say of one destination table.
struct TableFacts {
  std::optional<TableStage> stage;
  bool exists = false;
  bool counts_rows = false;  // The checkpoint says that rows have been loaded.
  bool empty = false;        // Only looked at where there is a checkpoint, or only data.
  bool transactional = true;
  bool data_only = false;  // The import creates no table.
};

enum class TableAction {
  kCreate,
  kReplace,
  kTruncate,
  kAdopt,  // It is empty: just created by an attempt that died, or emptied by someone since.
  kAppend,
  kResume,  // Go on from the checkpoint's stage.
  kRefuseExisting,
  kRefuseUntransactional,
  kRefuseMissing,
};

TableAction DecideTable(const TableFacts& facts, IfExists if_exists);

}  // namespace headroom
