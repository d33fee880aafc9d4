#pragma once

// These functions say whether a mask's results fit a column. They do no I/O.

#include <string>

#include "engine/mask/table_demands.h"
#include "engine/sql/catalog/table.h"

namespace headroom {

// Returns the most characters of ASCII, or bytes, that a column of text or bytes holds.
uint32_t CapacityOf(const Column& column, const ColumnDemands& demands);

// Returns why the results may not fit the column's type, or "" if they do.
std::string WhyUnfit(const MaskRule& rule, const Column& column, const ColumnDemands& demands);

// Returns why two values may get one result, of which `length` characters count, or "" if none do.
// `is_prefix` says that a key takes no more of the column than that.
std::string WhyNotUnique(MaskKind kind, const Column& column, uint32_t length, bool is_prefix);

// Returns a query for the bytes that stand for a constant in a dump, and for whether the column can
// hold it. Returns "" if the constant stands for itself.
std::string ConstantQuery(const std::string& value, const Column& column,
                          const ColumnDemands& demands);

}  // namespace headroom
