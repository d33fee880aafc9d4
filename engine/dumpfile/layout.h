#pragma once

// These are the names and small files of a dump. docs/reference/dump-format.md describes them.

#include <string>
#include <string_view>

#include "engine/base/options.h"
#include "engine/dumpfile/manifest.h"
#include "engine/sql/syntax/quote.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

inline constexpr const char* kOwnerFile = ".headroom-owner";
inline constexpr const char* kJournalFile = ".headroom-journal";
// The prefix of the files that the steps of a spread dump leave for each other.
inline constexpr std::string_view kSpreadPrefix = ".headroom-spread-";
inline constexpr const char* kManifestFile = "manifest.json";
// The name that the manifest gets while its dump is being removed.
inline constexpr const char* kPrunedFile = ".headroom-pruned";
// It says how the dump has fared in restore tests and in reads of its checksums.
inline constexpr const char* kChecksFile = ".headroom-checks";
// The folder below a finished dump in which the one that is to replace it is written.
inline constexpr const char* kReplacementFolder = ".headroom-next";
inline constexpr const char* kMetadataFile = "metadata";

// The limit for the files of other tools. Headroom's own are limited by the job's memory.
inline constexpr Bytes kLargestSchemaFile = 1 * kMiB;

// These return file names without the compression's suffix. A dump of data alone keeps its
// definitions, which an import compares with the target's, under names that no other loader takes
// up.
std::string DatabaseFileName(std::string_view database, Content content = Content::kAll);
std::string SchemaFileName(const TableName& name, Content content = Content::kAll);
std::string AccountFileName(const Account& account);
std::string ObjectFileName(const Object& object);
std::string InvalidObjectFileName(const Object& object);
std::string DataFileName(const TableName& name, int64_t chunk, int64_t part, Format format);

// Returns whether a dump could have written a file of this name.
bool IsDumpFile(std::string_view name);

// A schema file holds a few settings and then one CREATE statement.
std::string SchemaFileText(std::string_view create_statement);
std::string ObjectFileText(const Object& object, const ObjectDefinition& definition);
// Returns the CREATE statement in a schema file or an object file, Headroom's or Dumpling's. Throws
// kDumpDamaged, naming `file`.
std::string CreateStatementIn(std::string_view schema_file_text, std::string_view file);

// An account's file holds its CREATE statement and then its grants. Reading throws kDumpDamaged.
std::string AccountFileText(const std::vector<std::string>& statements);
std::vector<Tokens> AccountStatementsIn(std::string_view text, std::string_view file);

// Returns the text of the `metadata` file, in Dumpling's format.
std::string MetadataText(const Manifest& manifest);

}  // namespace headroom
