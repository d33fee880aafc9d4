#pragma once

// The steps that change a table other than by adding rows. Each may be run again. Those that
// destroy or create hold the table's lock, and decide again under it.

#include "engine/import/import_worker.h"
#include "engine/import/renamer.h"

namespace headroom {

bool IsEmpty(Connection& connection, const TableName& table);

// Throws the error that a refusing action stands for.
[[noreturn]] void RefuseTables(TableAction action, const std::vector<std::string>& tables);

// Done for all tables before any is created: an old table's foreign keys may not suit a new one.
void DropIfReplaced(JobContext& context, ImportWorker& worker, TableImport& table);

bool MayOutgrowAnalyze(const JobContext& context, const TableImport& table);

// Leaves the table in place and its checkpoint at kLoading or later. A small table that it creates
// also gets its rows, since opening it again would cost the server more than they do.
void SetUpTable(JobContext& context, ImportWorker& worker, const Renamer& renamer,
                TableImport& table);

// Once its rows are in.
void RebaseIds(JobContext& context, ImportWorker& worker, const TableName& table);

inline constexpr std::string_view kRowsDifferFix =
    "if a trigger or another client is meant to change the rows, import again with verify None; "
    "otherwise load them anew, with another run ID and ifExists Truncate";

// Once its rows are in. Throws kRowsDiffer.
void CheckRowCount(JobContext& context, ImportWorker& worker, const TableName& name,
                   int64_t expected, bool may_hold_more = false);

// For a table that cannot roll back: empties it and loads all its files.
void LoadWholeTable(JobContext& context, ImportWorker& worker, TableImport& table);

// Whether the import is one session on a server of known limit, which then closes its tables.
bool ClosesTables(const JobContext& context);

// If so, takes a table that the import has made out of the server's cache, where the account may.
void CloseTable(const JobContext& context, Connection& connection, const TableName& table);

}  // namespace headroom
