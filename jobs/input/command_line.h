#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/base/clock.h"
#include "engine/sql/client/endpoint.h"
#include "engine/storage/s3/url.h"
#include "jobs/output/console.h"
#include "jobs/protocol/spec.h"

namespace headroom {

enum class Command {
  kWork,
  kPlan,
  kRun,
  kVerify,
  kList,
  kInspect,
  kPrune,
  kChanges,
  kMaskRules,
  kListCheckpoints,
  kRemoveCheckpoints,
  kJob
};

// The login settings that flags give. An empty one may come from an option file or the environment.
struct LoginFlags {
  std::optional<std::string> host;
  std::optional<int> port;
  std::optional<std::string> socket;
  std::optional<std::string> user;
  std::optional<std::string> password;
  bool ask_password = false;
  std::optional<std::string> password_file;
  std::optional<std::string> defaults_file;
  std::optional<TlsMode> tls_mode;
  std::optional<std::string> ca_file;
  std::optional<std::string> cert_file;
  std::optional<std::string> key_file;
  bool allows_cleartext_password = false;

  bool NamesServer() const { return host || port || socket || user || defaults_file; }
};

struct Invocation {
  Command command = Command::kWork;  // kWork is any kind of job, by `spec.kind`.
  JobSpec spec;                      // Its `database` is unused, and its `path` is the whole path.
  LoginFlags login;
  s3::Values s3_options;  // The values of the --s3.* flags, keyed by their names in a URL.
  std::vector<std::string> identity_files;
  std::string mask_key_file;
  // These two bound the changes that are listed.
  std::optional<Instant> since;
  std::optional<Instant> until;
  bool restart = false;
  std::optional<SpreadStep> step;
  std::optional<Shard> shard;
  std::string deal;
  std::optional<LogFormat> log_format;
  std::string file;  // The file of a resource, or for kJob that of an assignment.
  std::string volume = ".";
  std::string outcome_file;
  std::vector<std::string> run_ids;  // The runs whose checkpoints are to be removed.
  bool force = false;
  PruneOptions prune;
  std::string schedule;  // The Schedule whose dumps to prune, as "namespace/name".
};

// Returns the invocation, or the exit status once help, the version or a usage error has been
// printed. Overwrites a password and S3's keys in `argv`, so that `ps` stops showing them.
std::variant<Invocation, int> ParseCommandLine(int argc, char** argv, const std::string& version);

}  // namespace headroom
