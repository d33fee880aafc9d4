#pragma once

#include <optional>
#include <span>

#include "engine/load/loader/loader.h"
#include "engine/load/plan/import_run.h"
#include "engine/load/plan/table_record.h"

namespace headroom {

struct ImportedTable {
  const TableRecord* record;
  // It holds all the rows that its dump's snapshot had, and no others. Two such tables agree as
  // well as they did at the source.
  bool is_whole;
};

// Counts the orphans that the tables have before an Append, and keeps the counts with the run's
// checkpoints, unless an earlier attempt has.
void NoteEarlierOrphans(Attempt& attempt, ServerLink& link, Loader& loader, const ImportRun& run,
                        std::span<const ImportedTable> tables);

// Counts the rows that lack their parent, for each foreign key that the import may have broken,
// since it loads with those unchecked. Returns the kRowsDiffer that they amount to, if there are
// more than before. `run` is null for a pipe.
std::optional<Error> FindOrphans(Attempt& attempt, ServerLink& link, Loader& loader,
                                 const ImportRun* run, std::span<const ImportedTable> tables);

}  // namespace headroom
