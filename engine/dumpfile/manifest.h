#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/options.h"
#include "engine/base/progress.h"
#include "engine/rows/data_file.h"
#include "engine/rows/row_source.h"
#include "engine/sql/catalog/accounts.h"
#include "engine/sql/catalog/objects.h"
#include "engine/sql/catalog/table.h"
#include "engine/sql/dialect/dialect.h"
#include "engine/storage/packed_file.h"

namespace headroom {

inline constexpr int kDumpFormatVersion = 1;

struct DumpedDatabase {
  std::string name;
  StoredFile schema;
  std::string create;  // Only in a foreign dump, as DumpedObject's.
};

// Opens a file of another tool's.
using RowOpener = std::function<std::unique_ptr<RowSource>(Source& input, const std::string& name,
                                                           Buffer& scratch)>;

struct DumpedTable {
  TableName name;
  bool consistent = true;  // Whether its rows are of the dump's one snapshot.
  StoredFile schema;       // Unnamed if the input defines no table, as a CSV file does not.
  std::map<std::string, std::string> charsets;  // Of the columns whose text is not UTF-8.
  std::vector<DataFile> files;
  std::string where;    // The condition that its rows were chosen by, if any.
  RowOpener open_rows;  // Only in a foreign dump.
  std::string create;   // Only where the schema file is not in UTF-8.

  int64_t Rows() const;
  Bytes DataBytes() const;
};

struct DumpedObject {
  Object object;
  StoredFile schema;
  std::map<std::string, std::string> settings;  // Both as in ObjectDefinition.
  std::string last_value;
  std::string create;  // Only in a foreign dump, where a file may hold many objects.
};

struct DumpedAccount {
  Account account;
  StoredFile schema;
};

// What only a manifest has that was read off another tool's files.
struct ForeignOrigin {
  std::string tool;
  std::string time_zone;  // Of TIMESTAMP values. Empty if the files do not say.
  Bytes decompressor_memory = kDecompressorCost;
  bool raw_text = false;  // It is in DumpedTable::charsets, as in Headroom's own dumps.
};

struct Manifest {
  std::optional<ForeignOrigin> foreign;
  std::string started_at;  // RFC 3339, UTC.
  std::string finished_at;
  std::string server_version;
  std::string dialect;  // Empty in a dump that does not say.
  Format format = Format::kSql;
  Compression compression = Compression::kZstd;
  Consistency consistency = Consistency::kNone;  // The method used: never kAuto.
  Content content = Content::kAll;
  std::optional<BinlogPosition> binlog;
  std::string timestamp;  // On TiDB, the snapshot's TSO.
  std::vector<DumpedDatabase> databases;
  std::vector<DumpedObject> objects;  // In the order of their creation.
  std::vector<DumpedAccount> accounts;
  std::vector<DumpedTable> tables;
  std::vector<Omission> omissions;  // These are besides the tables that are not `consistent`.
};

// Returns all that the dump lacks of what it was asked for.
std::vector<Omission> OmissionsOf(const Manifest& manifest);

// Both hold one table's JSON at a time. Parsing throws kDumpDamaged or kUnsupportedDump, and
// accepts no file name that leads out of the dump.
void WriteManifest(const Manifest& manifest, Sink& sink);
Manifest ParseManifest(std::string_view text);

// The marker that says whose a folder is.
struct Owner {
  RunIdentity run;
  std::string request;   // A hash of what the run was asked to dump, and how.
  std::string schedule;  // The Schedule, in the run's namespace, that it is a run of. Or empty.
};

std::string OwnerText(const Owner& owner);
Owner ParseOwner(std::string_view text);

}  // namespace headroom
