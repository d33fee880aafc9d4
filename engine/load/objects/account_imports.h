#pragma once

#include <string>
#include <vector>

#include "engine/load/loader/dump_loader.h"
#include "engine/load/plan/definitions/renamer.h"

namespace headroom {

// An import's users and roles. An account that the target has is never changed, whatever `ifExists`
// says. Each that is created gets a checkpoint first, by which a later attempt knows it for ours.
// Only the job's own thread uses it.
class AccountImports {
 public:
  // Looks at the target, if the request asks for users.
  AccountImports(Attempt& attempt, ServerLink& link, const ImportRun& run, const Renamer& renamer,
                 const Manifest& manifest);

  bool AllDone() const { return pending_.empty(); }
  std::vector<TableResult> DryRunResults() const;

  // Reads the accounts' files. Call it before anything is changed.
  void Check(DumpLoader& loader) const;
  // Creates the accounts. Call it before creating the objects, whose definers they may be.
  void Create(DumpLoader& loader);
  // Runs the grants. Call it after creating the objects, on which the accounts may have rights.
  void Grant(DumpLoader& loader);
  // Throws kUnsupportedSchema if some account is not as it was, unless that is allowed.
  void Finish();

 private:
  struct Entry {
    const DumpedAccount* source;
    TableCheckpoint checkpoint;
    bool exists = false;
    std::vector<std::string> failures;
  };

  bool TryCreate(DumpLoader& loader, Entry& entry);
  void GrantOne(Connection& connection, Entry& entry, Tokens grant);

  Attempt& attempt_;
  ServerLink& link_;
  const Renamer& renamer_;

  std::vector<Entry> pending_;
  std::vector<std::string> kept_;
};

}  // namespace headroom
