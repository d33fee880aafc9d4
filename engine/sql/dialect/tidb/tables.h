#pragma once

// These functions handle what only TiDB knows of its tables: row ids, partitions, id allocators,
// DDL jobs and statistics.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/sql/dialect/dialect.h"

namespace headroom::tidb {

// Each does what the Dialect's function of that name says.
void ChooseKeys(Connection& connection, std::span<Table> tables, const std::string& condition);
std::vector<std::string> ListPolicies(Connection& connection,
                                      const std::vector<std::string>& databases);
std::string ReadLastValue(Connection& connection, const TableName& sequence);
void AdvanceSequence(Connection& connection, const TableName& sequence,
                     const std::string& last_value);
bool HasUnfinishedDdl(Connection& connection, const TableName& table);
void RebaseIds(Connection& connection, const TableName& table);
std::map<std::string, double> ReadStaleness(Connection& connection, const std::string& database);

}  // namespace headroom::tidb
