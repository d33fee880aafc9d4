#pragma once

// These functions find out what an import needs to know before it changes anything.

#include <deque>
#include <string>
#include <vector>

#include "engine/load/loader/table_import.h"
#include "engine/load/plan/definitions/renamer.h"
#include "engine/runtime/server_link.h"
#include "engine/source/complete_dump.h"

namespace headroom {

// Opens the dump in a folder, or a CSV file as a dump of one table's rows.
CompleteDump OpenDump(Attempt& attempt, ServerLink& link, const Input& input);

struct ImportSelection {
  std::deque<TableImport> tables;  // The largest comes first.
  std::vector<const DumpedObject*> objects;
  // Each destination, and the dump's database whose options it gets.
  std::map<std::string, const DumpedDatabase*> databases;
};

// Applies the filter and the renames, and checks that every file needed is there.
ImportSelection SelectTables(const CompleteDump& dump, const ImportRun& run,
                             const JobRequest& request, const Renamer& renamer);

std::vector<TableName> DestinationsOf(const ImportSelection& selection);

// Sizes the plan for holding that manifest.
void SizeForDump(ServerLink& link, const Manifest& manifest);

// Gives each table that has no action one, and its stage, and counts earlier attempts' work. A run
// that has `finished` leaves alone every table that is there. Throws kTableExists or kTableMissing.
void InspectTarget(Attempt& attempt, ServerLink& link, const ImportRun& run,
                   std::deque<TableImport>& tables, bool finished = false);

}  // namespace headroom
