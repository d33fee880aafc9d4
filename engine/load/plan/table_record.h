#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/load/plan/duplicates.h"
#include "engine/load/plan/table_decision.h"
#include "engine/sql/catalog/history.h"
#include "engine/sql/catalog/objects.h"
#include "engine/sql/dialect/dialect.h"
#include "engine/sql/syntax/constraints.h"

namespace headroom {

// Holds what an import knows and has decided of one table or other object, whatever its input is.
struct TableRecord {
  // Gives it its final name, and the name that `if_exists` has it loaded under.
  void PlaceAt(SchemaObject final, IfExists if_exists);

  bool IsSwapped() const { return load_name != destination.name; }
  SchemaObject Loaded() const { return {destination.kind, load_name, destination.table}; }
  bool CreatesTable() const {
    return action == TableAction::kCreate || action == TableAction::kReplace;
  }
  // Returns a number that orders tables by what they may cost the server, in any phase.
  Bytes Weight() const { return OpenCost(shape) + shape.FulltextBytes() + size.bytes / 8; }
  // Returns what a query names to see all the rows that the import loads.
  std::string AllRows() const {
    return load_name.Quoted() + std::string(with_history ? kWithHistory : "");
  }
  bool DestroysRows() const {
    return action == TableAction::kReplace || action == TableAction::kTruncate;
  }

  // Users know it by this name.
  SchemaObject destination;
  // It is created, filled, indexed, counted and analyzed under this name, which its checkpoint has
  // too.
  TableName load_name;
  TableChanges changes;
  std::optional<TableAction> action;  // It is empty until the target has been looked at.
  TableSize size;
  bool left_out = false;  // The server cannot hold it, or the request leaves it out.
  bool counted = false;   // Its rows have been counted as the request says.
  bool analyzed = false;
  bool with_history = false;   // Its rows include the earlier ones of a system-versioned table.
  bool lacks_indexes = false;  // Some of its indexes or foreign keys are deferred.
  TableShape shape;            // It is known once its definition is.
  // These are as the table is to have them in the end. They are known once its definition is.
  std::vector<ForeignKey> foreign_keys;
  std::vector<CheckConstraint> checks;
  KeyColumns key_columns;  // They are kept only if the table takes the place of another.
  std::map<std::string, std::string> shadow_checks;  // The CHECKs' other names on a shadow.
  Duplicates duplicates;  // It is counted here only if there is no checkpoint to count in.
};

// Creating and analyzing a table count for this much progress, beside its bytes.
inline constexpr int64_t kWorkPerTable = 64 * kKiB;

// The values of TableResult::result in a dry run. The first four destroy something.
inline constexpr const char* kWouldReplace = "WouldReplace";
inline constexpr const char* kWouldSwap = "WouldSwap";
inline constexpr const char* kWouldTruncate = "WouldTruncate";
inline constexpr const char* kWouldDrop = "WouldDrop";
inline constexpr const char* kWouldCreate = "WouldCreate";
inline constexpr const char* kWouldLoad = "WouldLoad";
inline constexpr const char* kWouldKeep = "WouldKeep";

// Returns what a dry run reports for the record's action.
const char* DryRunResultOf(const TableRecord& record);

// This gives Omission::why for an object that the server cannot hold.
inline constexpr const char* kNotSupported = "not supported";

// Returns the omission of a trigger whose name one of `table` has. Throws kUnsupportedSchema if its
// own table is replaced, and would then lack it.
Omission OmitForTakenName(const SchemaObject& trigger, const std::string& table,
                          IfExists if_exists);

// Returns a sorted phrase for each, such as "the view shop.totals: not supported".
std::vector<std::string> PhrasesFor(const std::vector<Omission>& omissions);

}  // namespace headroom
