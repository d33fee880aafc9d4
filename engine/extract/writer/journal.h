#pragma once

// The journal records what an unfinished dump has done, for an attempt that can read the same
// snapshot. Each line says that a table was begun, a span was cut into smaller ones, or a span's
// files are whole. So what is left is a set of spans, which the next attempt cuts by its own plan.
//
// Nothing depends on it: a line that is lost, damaged or contradicted by the folder costs only its
// work.
//
// An encrypted dump can read nothing that it has encrypted, and keys are row values. So its journal
// records only whole partitions and tables, unless their key is the server's own row id. The same
// goes for a key that is masked.

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "engine/dumpfile/layout.h"
#include "engine/extract/chunks/chunk.h"
#include "engine/storage/storage.h"

namespace headroom {

struct JournalHead {
  std::string started_at;
  std::string timestamp;  // The snapshot's timestamp. It is empty with consistency none.
};

// One table's work.
struct TableProgress {
  bool begun = false;  // Its definition is written.
  std::vector<Span> pending;
  int64_t chunks = 0;  // How many chunk numbers have been given out.
  bool reports_done =
      true;  // Only one of the shards that have a part of the table reports it as done.
};

// Returns spans that cover all of a table's rows.
std::vector<Span> SpansOf(const Table& table);

// Reads and appends to a journal file. It is thread-safe.
class Journal {
 public:
  // Without a head it writes nothing.
  Journal(Storage& storage, bool is_encrypted, std::string file = kJournalFile)
      : storage_(storage), is_encrypted_(is_encrypted), file_(std::move(file)) {}

  bool HidesKeysOf(const Table& table) const {
    return table.KeyIsMasked() || (is_encrypted_ && !table.key_index.empty());
  }

  void Start(const JournalHead& head);
  // Goes on with the folder's journal. Gives each of `dumped` its finished files and returns what
  // is left, both in the order of `tables`, which are sorted. A shard's journal starts `from` its
  // share.
  std::vector<TableProgress> Resume(const std::vector<Table>& tables,
                                    std::vector<DumpedTable>& dumped,
                                    std::vector<TableProgress> from = {});

  void Begun(const Table& table, const StoredFile& schema);
  void WasCut(const Table& table, const Span& span, const Cut& cut, int64_t chunks);
  void Dumped(const Table& table, const Span& span, int64_t number,
              const std::vector<DataFile>& files);

 private:
  // What has been done of a span that has no keys at its ends.
  struct Tally {
    std::vector<Span> pending;
    std::vector<DataFile> files;
  };

  // Records that `span` has given way to `parts` and `files`.
  void Record(std::string_view event, const Table& table, Span span, std::vector<Span> parts,
              std::vector<DataFile> files, int64_t chunks);

  Storage& storage_;
  bool is_encrypted_;
  std::string file_;
  bool writes_ = false;
  std::mutex mutex_;
  std::map<std::tuple<TableName, std::string, bool>, Tally> tallies_;
};

// Adds a shard's journal to the dump's own. Shards have no span in common, so any order will do.
void FoldJournal(Storage& storage, const std::string& shard_journal);

// Returns the journal's head, or nothing if the folder has no journal that this release can read.
std::optional<JournalHead> ReadJournalHead(const Storage& storage);

}  // namespace headroom
