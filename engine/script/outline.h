#pragma once

// The things that an SQL file names, and what it does to each. Pure.

#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "engine/import/renamer.h"
#include "engine/job/request.h"
#include "engine/script/fate.h"
#include "engine/script/script.h"

namespace headroom {

// What one of them takes of the job's memory, with its checkpoint.
inline constexpr Bytes kEntryCost = 2 * kKiB;

struct Entry {
  size_t index = 0;
  Thing source;  // As it was last created: a table may stand in for a view at first.
  Thing destination;
  bool selected = false;
  Treatment treatment;
  bool created = false;  // At this point of the file.
  int64_t created_at = 0;
  int64_t changed_at = 0;  // The last step that names it.
  TableSize size;
  Bytes widest_row = 0;
  bool has_trigger = false;
  bool countable = true;  // Its rows are those of its INSERTs.

  // Target sets the rest.
  std::optional<TableAction> action;
  std::optional<Thing> existing;
  Fate fate = Fate::kSkip;
  std::string obstacle;             // Why the server cannot hold it.
  std::vector<std::string> losses;  // What of it the server cannot hold.
  std::optional<Error> unless_kept;
  std::optional<Error> unless_made;
  int64_t bounded_for_rows = 0;  // What its ANALYZE sample was chosen for.
  bool counted = false;          // These two were done before its first trigger was created.
  bool analyzed = false;

  // Whether the import leaves it as a table that it has made or changed.
  bool EndsAsTable() const {
    return fate != Fate::kSkip && !source.kind && (created || !treatment.defines);
  }
};

class Outline {
 public:
  // `memory` is for the entries.
  Outline(const JobRequest& request, bool ignores_case, Bytes memory);

  // Whether the request's `content` has a use for such statements.
  bool Wants(Verb verb) const;

  // Takes in the script's present statement, but not its rows.
  void Note(const Script& script);

  // Null if no statement has named it.
  Entry* Find(const Thing& source);
  Entry* TableOf(const Entry& trigger) {
    return Find({.name = {trigger.source.name.database, trigger.source.table}});
  }
  std::vector<Entry*> EntriesIn(const std::string& source_database);
  std::deque<Entry>& entries() { return entries_; }

  // Once the whole file is in. Throws kNoTablesMatched or kInvalidSpec.
  void RequireMatches() const;
  void RequireRenamesUsed() const;

  // For what is kept of the file besides. Throws kMemoryLimitTooSmall.
  void Charge(Bytes bytes);
  Bytes held() const { return held_; }

  // Whether rows follow a trigger on their table, which may add rows to any.
  bool fires_triggers() const { return fires_triggers_; }

  const std::set<std::string>& dropped_databases() const { return dropped_databases_; }
  const std::set<std::string>& left_out() const { return left_out_; }
  const TableFilter& filter() const { return filter_; }
  const Renamer& renamer() const { return renamer_; }

  // The same for two things that cannot both exist.
  using Key = std::tuple<std::string, std::optional<ObjectKind>, std::string>;
  Key KeyOf(const Thing& thing) const;
  bool IsSelected(const Thing& source) const;
  Thing DestinationOf(const Thing& source) const;

 private:
  std::vector<TableName> Relations() const;
  Entry& Mention(const Thing& source);
  void Note(const Script& script, const Thing& thing);

  const ImportOptions& options_;
  TableFilter filter_;
  Renamer renamer_;
  bool ignores_case_;
  Bytes memory_;
  Bytes held_ = 0;
  bool fires_triggers_ = false;
  std::deque<Entry> entries_;
  std::map<Key, Entry*> by_source_;
  std::set<Key> destinations_;
  std::set<std::string> databases_;
  std::set<std::string> dropped_databases_;
  std::set<std::string> left_out_;
};

}  // namespace headroom
