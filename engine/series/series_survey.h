#pragma once

// These functions find out what the folders of a series hold.

#include <stop_token>
#include <string>

#include "engine/series/prune.h"
#include "engine/series/prune_policy.h"
#include "engine/source/check_record.h"

namespace headroom {

struct SurveyedFolder {
  SeriesMember member;
  bool is_backup = false;  // It is a finished dump of this series, though perhaps a broken one.
  // The rest is set if its manifest could be read.
  std::string fingerprint;
  CheckRecord record;
  Bytes stored_bytes = 0;
  bool is_encrypted = false;
  BackupState kind = BackupState::kWhole;  // It says whether it is masked or a subset.
};

// It reads no data file. A folder that cannot be read is kAlien or kUnreadable.
SurveyedFolder SurveyFolder(const Storage& folder, const std::string& name,
                            const PruneRequest& request);

// Returns the folders just below `place`, the newest first.
std::vector<SurveyedFolder> SurveySeries(const Storage& place, const PruneRequest& request,
                                         const std::stop_token& stop);

// Reads the dump's files, and makes it kDamaged or kUnreadable unless they have their checksums.
void ReadThrough(SurveyedFolder& surveyed, const PruneRequest& request,
                 const std::stop_token& stop);

// Stores when the dump was outlived, if it can.
void RecordOutlived(const SurveyedFolder& surveyed, std::time_t time, const PruneRequest& request,
                    const std::stop_token& stop);

}  // namespace headroom
