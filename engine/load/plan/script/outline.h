#pragma once

// An outline lists the tables and other objects that an SQL file names, and what it does to each.
// This code does no I/O.

#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "engine/load/plan/definitions/renamer.h"
#include "engine/load/plan/table_record.h"
#include "engine/source/sqlfile/script.h"

namespace headroom {

// What one entry takes of the job's memory, with its checkpoint.
inline constexpr Bytes kEntryCost = 2 * kKiB;

// Says which of the file's statements about an object are run. Checkpoints store these numbers.
enum class Ownership {
  kSkipped = 0,   // None is run.
  kCreated = 1,   // It is the file's own, so all are.
  kExisting = 2,  // It was there, so it is neither dropped nor created.
};

// Holds what the file does to one table or other object.
struct ScriptEntry : TableRecord {
  size_t index = 0;
  SchemaObject source;  // It is as last created, since a table may stand in for a view at first.
  bool selected = false;

  bool created = false;  // The statements so far leave it in place.
  int64_t created_at = 0;
  int64_t changed_at = 0;  // This is the last step that names it.
  Bytes widest_row = 0;
  bool has_trigger = false;      // The statements so far have given it one.
  bool has_primary_key = false;  // They have given it one, and cannot have dropped it.
  bool countable = true;         // Its rows are those of its INSERTs.
  bool in_any_order = true;      // It passes TakesRowsInAnyOrder(), and a duplicate is an error.
  // The first rows that follow a SET of a user variable, and the first REPLACE with foreign keys
  // checked, or 0. What they do depends on the triggers and the children of a table that is there.
  int64_t line_after_variable = 0;
  int64_t line_of_checked_replace = 0;

  // The rest is known once the target has been looked at.
  std::optional<SchemaObject> existing;
  Ownership ownership = Ownership::kSkipped;
  std::optional<Omission> obstacle;  // The server cannot hold it.
  std::vector<Omission> losses;      // The server cannot hold these parts of it.
  std::vector<Omission> outside;     // It reaches outside a renamed copy by these.
  std::optional<Error> error_if_created;
  std::optional<Error> error_if_existing;

  int64_t adjusted_values = 0;   // The server warned of so many in this attempt.
  int64_t bounded_for_rows = 0;  // Its ANALYZE sample was chosen for this many rows.

  // The shape is read before the rows are counted.
  TableShape FilledShape() const {
    TableShape filled = shape;
    filled.added_bytes = size.bytes;
    return filled;
  }

  // Makes the import run none of the file's statements about it.
  void Skip() {
    action = TableAction::kResume;
    ownership = Ownership::kSkipped;
  }

  // Returns whether the import leaves it as a table that it has made or changed.
  bool EndsAsTable() const {
    return ownership != Ownership::kSkipped && !source.kind && (created || !changes.defines);
  }
};

class Outline {
 public:
  // `tables` are filter rules, `options` must outlive it, and `memory` is for the entries.
  Outline(const std::vector<std::string>& tables, const ImportOptions& options, bool ignores_case,
          Bytes memory);

  // Returns whether the request's `content` has a use for such statements.
  bool Wants(Verb verb) const;

  // Takes in the script's present statement, but not its rows. Throws kUnsupportedDump if its
  // effect would depend on the session, or on how the rows are grouped.
  void Note(const Script& script);

  // Returns the object's entry, or null if no statement has named it.
  ScriptEntry* Find(const SchemaObject& source);
  ScriptEntry* TableOf(const ScriptEntry& trigger) {
    return Find({.name = {trigger.source.name.database, trigger.source.table}});
  }
  std::vector<ScriptEntry*> EntriesIn(const std::string& source_database);
  std::deque<ScriptEntry>& entries() { return entries_; }
  const std::deque<ScriptEntry>& entries() const { return entries_; }

  // These check the filter and the other options once the whole file has been noted. They throw
  // kNoTablesMatched or kInvalidSpec.
  void RequireMatches() const;
  void RequireRenamesUsed() const;
  void RequireDefaultDatabaseUsed() const;
  // Throws kUnsupportedDump if the whole file creates a database and leaves it dropped.
  void RequireDatabasesKept(const std::string& file) const;

  // Counts memory for what is kept of the file besides the entries. Throws kMemoryLimitTooSmall.
  void Charge(Bytes bytes);
  Bytes held() const { return held_; }

  // Returns whether rows follow a trigger on their table, which may add rows to any.
  bool fires_triggers() const { return fires_triggers_; }

  // Returns whether the file has foreign keys checked for all its rows, and so allows no orphan.
  bool checks_foreign_keys() const { return checks_foreign_keys_; }

  // Returns whether a view has an index hint, and so needs the index when it is created.
  bool names_indexes() const { return names_indexes_; }
  // Returns whether the table is at either end of a foreign key.
  bool IsLinked(const ScriptEntry& table) const { return links_.contains(KeyOf(table.source)); }
  // Returns whether such a table is altered, which a foreign key that is put off would not follow.
  bool alters_linked() const { return alters_linked_; }
  // Returns the columns, in lower case, with which foreign keys to the table start.
  std::set<std::string> ReferencedColumns(const ScriptEntry& table) const;

  const std::set<std::string>& dropped_databases() const { return dropped_databases_; }
  const std::set<std::string>& left_out() const { return left_out_; }
  // Returns the zone that the file sets for its rows, or "".
  const std::string& time_zone() const { return time_zone_; }
  const TableFilter& filter() const { return filter_; }
  const Renamer& renamer() const { return renamer_; }

  // Two objects that cannot both exist have the same key.
  using Key = std::tuple<std::string, std::optional<ObjectKind>, std::string>;
  Key KeyOf(const SchemaObject& object) const;
  // Returns the triggers that the file drops before it has created them, each with its line.
  const std::map<Key, std::pair<SchemaObject, int64_t>>& dropped_triggers() const {
    return dropped_triggers_;
  }
  bool IsSelected(const SchemaObject& source) const;
  SchemaObject DestinationOf(const SchemaObject& source) const;

 private:
  std::vector<TableName> Relations() const;
  ScriptEntry& FindOrAdd(const SchemaObject& source);
  void Note(const Script& script, const SchemaObject& object);
  void NoteLinks(const Tokens& tokens, const SchemaObject& child);
  void RequireDumpShaped(const Script& script, const ScriptEntry& table) const;

  const ImportOptions& options_;
  TableFilter filter_;
  Renamer renamer_;
  bool ignores_case_;
  Bytes memory_;
  Bytes held_ = 0;
  bool fires_triggers_ = false;
  bool has_active_program_ = false;  // A trigger or a function does more than write rows.
  bool checks_foreign_keys_ = true;
  bool names_indexes_ = false;
  bool alters_linked_ = false;
  std::deque<ScriptEntry> entries_;
  std::map<Key, ScriptEntry*> by_source_;
  std::set<Key> destinations_;
  // The tables at either end of a foreign key so far, each with its referenced columns.
  std::map<Key, std::set<std::string>> links_;
  std::set<std::string> databases_;
  std::set<std::string> dropped_databases_;
  std::map<std::string, int64_t> created_databases_;  // Each has the line of a later DROP, or 0.
  std::map<Key, std::pair<SchemaObject, int64_t>> dropped_triggers_;
  std::set<std::string> left_out_;
  std::set<std::string> collations_;
  std::string time_zone_;
};

}  // namespace headroom
