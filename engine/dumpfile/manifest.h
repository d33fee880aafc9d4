#pragma once

#include <algorithm>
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

// A dump has the higher version only if a reader of the lower one would misread it.
inline constexpr int kPlainFormatVersion = 1;
inline constexpr int kFeaturesFormatVersion = 2;

struct DumpedDatabase {
  std::string name;
  StoredFile schema;
  std::string create;  // The CREATE statement. Only a foreign dump sets it, as in DumpedObject.
};

// Opens the rows of a data file that another tool wrote.
using RowOpener = std::function<std::unique_ptr<RowSource>(Source& input, const std::string& name,
                                                           Buffer& scratch)>;

struct DumpedTable {
  TableName name;
  bool consistent = true;  // Whether its rows come from the dump's one snapshot.
  StoredFile schema;       // It has no name if the input, such as a CSV file, defines no table.
  // The character set of each column whose text is not UTF-8.
  std::map<std::string, std::string> charsets;
  std::vector<DataFile> files;
  std::string where;          // The condition that its rows were chosen by, if any.
  bool with_history = false;  // Its rows include the earlier ones, and end in their periods.
  RowOpener open_rows;        // Only a foreign dump sets it.
  std::string create;  // The CREATE statement. It is set only if the schema file is not in UTF-8.

  int64_t Rows() const;
  Bytes DataBytes() const;
};

struct DumpedObject {
  Object object;
  StoredFile schema;
  // This and `last_value` mean the same as in ObjectDefinition.
  std::map<std::string, std::string> settings;
  std::string last_value;
  // The CREATE statement. Only a foreign dump, where a file may hold many objects, sets it.
  std::string create;
};

struct DumpedAccount {
  Account account;
  StoredFile schema;
};

// The extra facts in a manifest that was built from another tool's files.
struct ForeignOrigin {
  std::string tool;
  std::string time_zone;  // The zone of TIMESTAMP values. It is empty if the files do not say.
  Bytes decompressor_memory = kDecompressorCost;
  bool raw_text = false;    // Whether text is in DumpedTable::charsets, as in Headroom's own dumps.
  bool values_fit = false;  // Each value is checked against its column as it is read.
};

struct Manifest {
  std::optional<ForeignOrigin> foreign;
  std::string started_at;  // Both times are in RFC 3339 form, in UTC.
  std::string finished_at;
  std::string server_version;
  std::string dialect;  // It is empty in a dump that does not say.
  Format format = Format::kSql;
  Compression compression = Compression::kZstd;
  Consistency consistency = Consistency::kNone;  // The method that was used, so never kAuto.
  Content content = Content::kAll;
  std::optional<BinlogPosition> binlog;
  std::string timestamp;  // On TiDB, the snapshot's TSO.
  // The filter's rules, of which there are none if it took everything. Older dumps do not say.
  std::optional<std::vector<std::string>> filter;
  std::vector<DumpedDatabase> databases;
  std::vector<DumpedObject> objects;        // They are in the order of their creation.
  std::vector<StoredFile> invalid_objects;  // These are definitions that would not restore.
  std::vector<DumpedAccount> accounts;
  std::vector<DumpedTable> tables;
  std::vector<Omission> omissions;      // What it lacks of what it was asked for.
  std::vector<Omit> omit;               // What it was allowed to lack.
  std::vector<std::string> recipients;  // The public keys that its files are encrypted to.
  std::string end_of_time;  // The period of a current row ends then, if a table has its history.
  bool masked = false;

  bool HasHistory() const { return std::ranges::any_of(tables, &DumpedTable::with_history); }
  // Returns whether it has only some rows of a table.
  bool IsSubset() const {
    return std::ranges::any_of(tables,
                               [](const DumpedTable& table) { return !table.where.empty(); });
  }
  bool IsPartial() const { return !omissions.empty(); }
  bool IsEncrypted() const { return !recipients.empty(); }
};

// Returns a phrase such as "the view shop.a and the view shop.b (why)", which gives each reason
// once.
std::string DescribeOmissions(const std::vector<Omission>& omissions);

// Calls `take` with each file that the manifest lists.
void ForEachFile(const Manifest& manifest, const std::function<void(const StoredFile&)>& take);
Bytes StoredBytes(const Manifest& manifest);

// Writing and parsing hold only one table's JSON in memory at a time. Parsing throws kDumpDamaged
// or kUnsupportedDump, checks the checksum if there is one, and accepts no file name that leads out
// of the dump.
void WriteManifest(const Manifest& manifest, Sink& sink);
Manifest ParseManifest(std::string_view text);

// The marker that says which run owns a folder.
struct Owner {
  RunIdentity run;
  std::string request;   // A hash of what the run was asked to dump, and how.
  std::string schedule;  // The run's Schedule, in the same namespace. It is empty if there is none.
  // A hash of only that part of the request which says what data is wanted, and one that tells
  // servers of one address apart. Older dumps have neither.
  std::string selection;
  std::string server;

  bool operator==(const Owner&) const = default;
};

std::string OwnerText(const Owner& owner);
// Both throw kDumpDamaged.
Owner ParseOwner(std::string_view text);
Owner ReadOwner(const Storage& folder);

}  // namespace headroom
