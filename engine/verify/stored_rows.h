#pragma once

// The server's side of a comparison: a table is read as a dump would read it, into a digest.

#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "engine/load/loader/loaders.h"
#include "engine/verify/row_digest.h"

namespace headroom {

// Their columns are held at once, and describing any number of them takes about as long as one.
inline constexpr size_t kTablesAtOnce = 256;

struct ComparedTable {
  // Has the table read in the input's character sets, which undoes what loading has the server do.
  void Match(const LoadTarget& load);

  const TableRecord* record;
  Table table;  // Once matched, its columns are the input's, in their order.
  std::vector<DigestColumn> input_columns;
  std::vector<DigestColumn> table_columns;
  Digest input;
  Digest stored;
};

// Returns those of the tables that exist, each with its columns and key.
std::deque<ComparedTable> DescribeForComparing(ServerLink& link,
                                               std::span<const TableRecord* const> records);

// Reads tables on the workers of a pool.
class StoredRows {
 public:
  using OnProgress = std::function<void(const Tracker::Advance&)>;

  // `on_progress` is called from any thread. Each row that is added counts as one unit of work.
  StoredRows(Attempt& attempt, ServerLink& link, Loaders& loaders, OnProgress on_progress);

  // `step` gets its worker's index.
  void Submit(const ComparedTable& pair, std::function<void(int index)> step);
  // Submits the units that read a table which has been matched. A unit may call it.
  void Read(ComparedTable& pair);
  // Adds to a digest that several units share.
  void Add(Digest& sum, const Digest& part);

  void Run() { link_.Run(pool_); }

 private:
  ServerLink& link_;
  Loaders& loaders_;
  OnProgress on_progress_;
  WorkerPool pool_;
  std::mutex mutex_;
};

}  // namespace headroom
