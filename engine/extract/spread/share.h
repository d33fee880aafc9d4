#pragma once

// A share is what the prepare step tells one shard. It describes the tables too, so that hundreds
// of shards do not each make the server list its catalog.

#include <string>
#include <vector>

#include "engine/extract/spread/units.h"

namespace headroom {

// What is the same for all shards.
struct ShareHead {
  JournalHead journal;
  std::string server;  // The server's identity, if the shards must reach that very server.
  Bytes least_batch = 0;
};

struct Share {
  ShareHead head;
  Tracker::Advance earlier;  // Its part of what earlier attempts did, so that progress adds up.
  // The tables, sorted. The statistics of each cover only this shard's part.
  std::vector<Table> tables;
  std::vector<TableProgress> progress;
};

// Writes the file of each of `shares`, which AssignUnits() made of `work`.
void WriteShares(Storage& storage, const ShareHead& head, const TableWork& work,
                 const std::vector<std::vector<DumpUnit>>& shares,
                 const std::vector<RowRule>& where = {});

// Reads a shard's share, whose tables come without their `where`. Throws kDumpDamaged.
Share ReadShare(const Storage& storage, const Shard& shard, Bytes job_memory,
                const std::vector<RowRule>& where = {});

}  // namespace headroom
