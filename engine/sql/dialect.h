#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/units.h"
#include "engine/sql/connection.h"
#include "engine/sql/table.h"

namespace headroom {

struct BinlogPosition {
  std::string file;
  std::string position;
  std::string gtid_set;
};

// The statements that refresh one table's statistics.
struct AnalyzeSteps {
  std::vector<std::string> settings;  // `name = value`; an account may be refused them.
  std::vector<std::string> statements;
  std::string detail;  // What the user gets, such as the sample.
};

// All that differs between servers. Stateless, so any thread may use it.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual std::string_view name() const = 0;

  // `name = value` for every session. A server that lacks one of them does without.
  virtual std::vector<std::string> SessionSettings() const = 0;

  // The setting under which a join runs as a nested loop, with no buffer and in the order written.
  virtual std::string_view NestedLoopSetting() const = 0;

  // A condition on information_schema.STATISTICS: the optimizer may use this index.
  virtual std::string_view IndexIsUsable() const = 0;

  virtual std::string_view QuotaVariable() const = 0;
  // Whether the server lets this account pass its quota.
  virtual bool IsExemptFromQuota(Connection& connection) const = 0;

  // What the server holds with warm caches and no session at work, from its buffer sizes.
  virtual Bytes BaselineMemory(Connection& connection) const = 0;
  // What it holds now, at least `baseline`. Throws kAccessDenied if the account may not see that.
  virtual Bytes MemoryInUse(Connection& connection, Bytes baseline) const = 0;

  // Empty where the binary log is off.
  virtual std::optional<BinlogPosition> ReadBinlogPosition(Connection& connection) const = 0;

  // By table name: 0 where the statistics are current, and more the further they are off. A table
  // with no statistics is absent. This one reads InnoDB's.
  virtual std::map<std::string, double> ReadStaleness(Connection& connection,
                                                      const std::string& database) const;

  // Steps that use about `memory` on the server at most.
  virtual AnalyzeSteps PlanAnalyze(const Table& table, bool histograms, Bytes memory) const = 0;
};

std::unique_ptr<Dialect> MakeMysqlDialect();
std::unique_ptr<Dialect> MakeMariadbDialect();

// By the text of VERSION(). Throws kUnsupportedServer.
std::unique_ptr<Dialect> DialectFor(std::string_view version);

// The columns on which a histogram can tell the optimizer something.
std::vector<std::string> HistogramColumns(const Table& table);

}  // namespace headroom
