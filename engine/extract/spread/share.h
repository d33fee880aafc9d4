#pragma once

// What the prepare step tells one shard. It describes the tables too, so that hundreds of shards do
// not each make the server list its catalog.

#include <string>
#include <vector>

#include "engine/extract/spread/units.h"

namespace headroom {

// What is the same for all shards.
struct ShareHead {
  JournalHead journal;
  std::string server;  // Its identity, where no other will do.
  Bytes least_batch = 0;
};

struct Share {
  ShareHead head;
  Tracker::Advance earlier;  // Its part of what earlier attempts did, so that progress adds up.
  // Sorted. The statistics of each are those of this shard's part.
  std::vector<Table> tables;
  std::vector<TableProgress> progress;
};

// Writes the file of each of `shares`, which AssignUnits() made of `work`.
void WriteShares(Storage& storage, const ShareHead& head, const TableWork& work,
                 const std::vector<std::vector<DumpUnit>>& shares);

// The tables come without their `where`. Throws kDumpDamaged.
Share ReadShare(const Storage& storage, const Shard& shard, Bytes job_memory);

}  // namespace headroom
