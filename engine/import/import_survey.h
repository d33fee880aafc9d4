#pragma once

// What an import finds out before it changes anything.

#include <deque>
#include <string>
#include <vector>

#include "engine/format/complete_dump.h"
#include "engine/import/renamer.h"
#include "engine/import/table_import.h"
#include "engine/job/context.h"

namespace headroom {

// The dump in a folder, or a CSV file as a dump of one table's rows.
CompleteDump OpenDump(JobContext& context, const Input& input);

// Throws unless every rename and every spelt-out rule names something of the dump's, and something
// is selected. `has_program` says that a routine, a trigger or an event is.
void RequireMatches(const std::vector<std::string>& databases, const std::vector<TableName>& tables,
                    bool has_program, const TableFilter& filter, const Renamer& renamer);
// Both throw kInvalidSpec: if the name is the checkpoints', or `if_exists` would leave tables bare.
void RequireRoomFor(const TableName& destination, const ImportRun& run);
void RequireSuited(Content content, IfExists if_exists);

struct ImportSelection {
  std::deque<TableImport> tables;  // Largest first.
  std::vector<const DumpedObject*> objects;
  // Each destination, and the dump's database whose options it gets.
  std::map<std::string, const DumpedDatabase*> databases;
};

// Applies the filter and the renames, and checks that every file needed is there.
ImportSelection SelectTables(const CompleteDump& dump, const ImportRun& run,
                             const JobRequest& request, const Renamer& renamer);

// Sizes the plan for holding that manifest.
void SizeForDump(JobContext& context, const Manifest& manifest);

// Gives each table its action and stage, and counts earlier attempts' work. Throws kTableExists or
// kTableMissing.
void InspectTarget(JobContext& context, const ImportRun& run, std::deque<TableImport>& tables);

}  // namespace headroom
