#pragma once

// A copy is a dump that is masked, or that has only some rows.

#include <span>
#include <string>
#include <vector>

#include "engine/mask/mask_plan.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Throws kInvalidSpec unless the options of masks and subsets go together.
void CheckCopyOptions(const DumpOptions& options, const std::string& mask_key);

struct CopyPlan {
  // Each table's condition as the manifest shows it, which is the same from night to night.
  std::vector<std::string> shown_conditions;
  std::vector<MaskProbe> probes;
};

// Gives the tables, which are sorted, their conditions and their masks. `timestamp` is the
// snapshot's, if it has one. It reads no row. Throws kInvalidSpec.
CopyPlan PlanCopy(const DumpOptions& options, Connection& connection, const Traits& traits,
                  const std::string& timestamp, std::span<Table> tables);

// Returns a server's message up to its first quote, since that may hold a real value.
std::string WithoutQuotes(const SqlError& error);

// Gives a session the settings under which the conditions of dropOrphans cost what they are
// charged.
void BoundSubqueries(Connection& connection, const Traits& traits);

// Throws kInvalidSpec if a probe finds a row.
void RunProbes(Attempt& attempt, ServerLink& link, std::span<const MaskProbe> probes);

// Returns the rules that `options` lacks for the tables that the filter selects.
std::vector<MaskRule> SuggestMissingRules(const JobRequest& request, const std::stop_token& stop);

}  // namespace headroom
