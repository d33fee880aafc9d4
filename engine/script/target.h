#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "engine/import/existing_tables.h"
#include "engine/import/object_steps.h"
#include "engine/import/server_fit.h"
#include "engine/job/context.h"
#include "engine/script/outline.h"

namespace headroom {

// What the server has, and can hold, of an SQL file's things. One thread may use it at a time.
class Target {
 public:
  Target(JobContext& context, Outline& outline);

  // No setting of the file's reaches it.
  Connection& connection() { return *connection_; }

  // The script's CREATE TABLE, as this server is to get it.
  FittedDefinition Define(const Script& script);
  std::string DefineDatabase(const std::string& name, const std::string& options);

  // At the thing's CREATE: finds out what would stand in its way, for Settle() to act on.
  void Examine(Entry& entry, const Script& script);

  // What was under that name when its database was first asked about, since Forget().
  std::optional<Thing> Find(const Thing& destination);
  void Forget();

  // Gives each its action and fate, or throws what refuses them.
  void Settle(std::span<Entry* const> entries);

  // Once all are settled: what ifExists lets the file destroy. Clearing may be done again.
  std::vector<Thing> Doomed();
  void Clear(Connection& connection);
  std::vector<TableResult> Foresee();

 private:
  void Decide(Entry& entry);
  void List(const std::string& database);

  JobContext& context_;
  const ImportOptions& options_;
  Outline& outline_;
  std::shared_ptr<Connection> connection_;
  ServerFit fit_;
  DefinerRights rights_;
  std::optional<ExistingTables> tables_;
  std::set<std::string> listed_;
  std::map<Outline::Key, Object> objects_;
};

void Drop(Tracker& tracker, Connection& connection, const Thing& thing);

}  // namespace headroom
