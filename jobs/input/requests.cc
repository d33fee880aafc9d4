#include "jobs/input/requests.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "engine/memory/cgroup.h"
#include "engine/storage/s3/url.h"
#include "jobs/input/option_file.h"
#include "jobs/input/user_file.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

// Flags come first, then the option file.
LoginFlags WithOptionFile(LoginFlags login) {
  if (!login.defaults_file) return login;
  const auto options = ParseOptionFile(ReadUserFile(*login.defaults_file), *login.defaults_file);
  const auto fill = [&](auto& target, const std::string& name, auto parse) {
    const auto found = options.find(name);
    if (target || found == options.end()) return;
    target = parse(found->second);
    if (!target)
      throw Error(Reason::kInvalidSpec, "{}: {} cannot be \"{}\"", *login.defaults_file, name,
                  found->second);
  };
  const auto text = [](const std::string& value) { return value; };
  if (!login.host && !login.port && !options.contains("host")) fill(login.socket, "socket", text);
  fill(login.host, "host", text);
  fill(login.port, "port", [](const std::string& value) -> std::optional<int> {
    const int64_t port = ParseInteger(value).value_or(0);
    return port >= 1 && port <= 65535 ? std::optional(static_cast<int>(port)) : std::nullopt;
  });
  fill(login.user, "user", text);
  if (!login.password_file && !login.ask_password) fill(login.password, "password", text);
  fill(login.tls_mode, "ssl-mode", [](std::string value) {
    std::erase(value, '_');
    return ParseEnum<TlsMode>(value);
  });
  fill(login.ca_file, "ssl-ca", text);
  fill(login.cert_file, "ssl-cert", text);
  fill(login.key_file, "ssl-key", text);
  return login;
}

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread touches the environment or the terminal.
std::string PasswordOf(const LoginFlags& login) {
  if (login.password) return *login.password;
  if (login.password_file) {
    const std::string text = ReadUserFile(*login.password_file);
    return text.substr(0, text.find_last_not_of("\r\n") + 1);
  }
  const char* password =
      login.ask_password ? getpass("Password: ") : std::getenv(kPasswordVariable);
  return password == nullptr ? "" : password;
}

Shard ShardInPod(int count) {
  const char* text = std::getenv(kShardVariable);
  const int64_t index = ParseInteger(text == nullptr ? "" : text).value_or(-1);
  if (index < 0 || index >= count) {
    throw Error(Reason::kInvalidSpec, "{} must be from 0 to {}, as in a pod of an Indexed Job",
                kShardVariable, count - 1);
  }
  return {static_cast<int>(index), count};
}
// NOLINTEND(concurrency-mt-unsafe)

Endpoint EndpointOf(const LoginFlags& flags) {
  const LoginFlags login = WithOptionFile(flags);
  for (const auto& file : {login.ca_file, login.cert_file, login.key_file}) {
    if (file) ReadUserFile(*file);  // The client library would not say which file it cannot read.
  }
  if (login.cert_file.has_value() != login.key_file.has_value()) {
    throw Error(Reason::kInvalidSpec, "a client certificate and its key must be given together");
  }
  return {.host = login.host.value_or("127.0.0.1"),
          .port = login.port.value_or(DatabaseSpec().port),
          .socket = login.socket.value_or(""),
          .user = login.user.value_or("root"),
          .password = PasswordOf(login),
          .tls = {.mode = login.tls_mode.value_or(login.ca_file ? TlsMode::kVerifyCa
                                                                : TlsMode::kPreferred),
                  .ca_file = login.ca_file.value_or(""),
                  .cert_file = login.cert_file.value_or(""),
                  .key_file = login.key_file.value_or("")},
          .allows_cleartext_password = login.allows_cleartext_password};
}

LoginFlags WithDatabase(LoginFlags login, const DatabaseSpec& database) {
  login.host = database.host;
  login.port = database.port;
  login.user = database.user;
  login.tls_mode = database.tls_mode;
  login.allows_cleartext_password |= database.allows_cleartext_password;
  return login;
}

// A stated limit cannot raise the real one.
Limits WithinCgroup(Limits limits) {
  const CgroupLimits cgroup = ReadCgroupLimits();
  Tighten(limits.job_memory, cgroup.memory);
  Tighten(limits.job_millicores, cgroup.millicores);
  if (!limits.job_millicores && !limits.max_threads) {
    limits.job_millicores = int64_t{1000} * std::max(1U, std::thread::hardware_concurrency());
  }
  return limits;
}

void RequireStorage(const JobSpec& spec) {
  if (spec.dump_ref.empty()) return;
  throw Error(Reason::kInvalidSpec,
              "from.dumpRef names the Dump {}, which only the operator can look up; put that "
              "Dump's volume or s3 in its place",
              spec.dump_ref);
}

// Returns the label for the server's process list. A file may give a resource a name of any length.
std::string LabelFor(JobKind kind, const RunIdentity& identity) {
  if (identity.name.empty()) return "";
  return Abbreviate(fmt::format("{} {}/{}", NameOf(kind), identity.namespace_name, identity.name),
                    325);
}

JobRequest RequestFor(const JobSpec& spec, const LoginFlags& login, RunIdentity identity,
                      std::string location) {
  CheckThrottle(spec.pace.throttle);
  Endpoint endpoint = EndpointOf(login);
  endpoint.needs_one_server = WritesFiles(spec.kind);
  endpoint.label = LabelFor(spec.kind, identity);
  Limits limits = WithinCgroup(spec.limits);
  limits.on_s3 = s3::IsUrl(location);
  return {.kind = spec.kind,
          .endpoint = std::move(endpoint),
          .session_variables = spec.session_variables,
          .tables = spec.tables,
          .location = spec.kind == JobKind::kAnalyze ? "" : std::move(location),
          .identity = std::move(identity),
          .latest = spec.latest,
          .limits = limits,
          .pace = spec.pace,
          .dump = spec.dump,
          .import = spec.import,
          .analyze = spec.analyze,
          .restore_test = spec.restore_test,
          .archive = spec.archive};
}

// The kubelet keeps a Secret's own bookkeeping under names that start with two dots.
std::vector<std::string> MountedIdentityFiles() {
  std::vector<std::string> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(kIdentitiesMountPath, absent)) {
    if (!entry.path().filename().string().starts_with("..")) files.push_back(entry.path());
  }
  return files;
}

// With no step, one process does it all.
void TakeStep(std::optional<SpreadStep> step, const Shard& shard, JobRequest& request) {
  request.step = step;
  if (step == SpreadStep::kPrepare) return;
  request.limits.max_pods = shard.count;
  request.shard = shard;
  // One command line serves all steps, and only the first may forget anything.
  if (step) request.restart = false;
  if (auto& rate = request.pace.throttle.bytes_per_second) rate = *rate / shard.count;
}

void TakeStep(const Invocation& invocation, JobRequest& request) {
  request.restart = invocation.restart;
  request.deal = invocation.deal;
  TakeStep(invocation.shard ? SpreadStep::kShard : invocation.step,
           invocation.shard.value_or(Shard()), request);
}

// `more` replaces the spec's options.
std::string UrlOf(const S3Spec& spec, s3::Values more) {
  more.insert(spec.options.begin(), spec.options.end());
  return s3::FormatUrl({spec.bucket, spec.prefix, more});
}

// The end of the line is no part of the key, so that `echo` and a Secret give the same.
std::string ReadMaskKey(const std::string& file) {
  if (file.empty()) return "";
  const std::string text = ReadUserFile(file);
  std::string key = text.substr(0, text.find_last_not_of("\r\n") + 1);
  if (key.empty()) throw Error(Reason::kInvalidSpec, "the key for masks in {} is empty", file);
  return key;
}

std::string MountedLocation(const StorageSpec& place, const StorageMounts& mounts) {
  if (!place.s3) return fs::path(mounts.volume) / place.path;
  s3::Values mounted;
  if (!place.s3->secret.empty()) mounted["credentials-dir"] = mounts.s3_keys;
  if (!place.s3->ca_secret.empty()) mounted["ca"] = fs::path(mounts.s3_ca) / "ca.crt";
  return UrlOf(*place.s3, mounted);
}

std::string WithS3Flags(const std::string& path, const Invocation& invocation) {
  if (invocation.s3_options.empty() || !s3::IsUrl(path)) return path;
  s3::Url url = s3::ParseUrl(path);
  url.options.insert(invocation.s3_options.begin(), invocation.s3_options.end());
  return s3::FormatUrl(url);
}

}  // namespace

std::vector<age::Identity> ReadIdentities(const std::vector<std::string>& files) {
  std::vector<age::Identity> identities;
  for (const std::string& file : files) {
    if (Contains(ToLower(file), "age-secret-key-"))
      throw Error(Reason::kInvalidSpec,
                  "--identity takes a file's name, and not the key itself; save the key to a file");
    for (age::Identity& identity : age::ParseIdentities(ReadUserFile(file), file))
      identities.push_back(std::move(identity));
  }
  return identities;
}

std::string LocationInPod(const JobSpec& spec) {
  RequireStorage(spec);
  return MountedLocation({spec.path, spec.s3}, kMainMounts);
}

std::string CompanionInPod(const JobSpec& spec) {
  return spec.companion ? MountedLocation(*spec.companion, kCompanionMounts) : "";
}

std::vector<age::Identity> IdentitiesInPod() { return ReadIdentities(MountedIdentityFiles()); }

std::string LocationFromFlags(const Invocation& invocation) {
  const JobSpec& spec = invocation.spec;
  if (!invocation.s3_options.empty() && !s3::IsUrl(spec.path) &&
      !(spec.companion && s3::IsUrl(spec.companion->path))) {
    throw Error(Reason::kInvalidSpec, "--s3.{} needs an s3:// URL in place of the path",
                invocation.s3_options.begin()->first);
  }
  return WithS3Flags(spec.path, invocation);
}

JobRequest RequestFromFlags(const Invocation& invocation) {
  const JobSpec& spec = invocation.spec;
  JobRequest request =
      RequestFor(spec, invocation.login, {.run_id = spec.run_id}, LocationFromFlags(invocation));
  if (spec.companion) request.companion = WithS3Flags(spec.companion->path, invocation);
  request.identities = ReadIdentities(invocation.identity_files);
  request.mask_key = ReadMaskKey(invocation.mask_key_file);
  if (invocation.command == Command::kPlan) {
    if (spec.limits.max_pods > 1) request.step = SpreadStep::kPrepare;
    return request;
  }
  if (spec.limits.max_pods > 1 && !invocation.step && !invocation.shard) {
    throw Error(Reason::kInvalidSpec,
                "--parallelism is for a job on several machines, which starts with --step prepare; "
                "for one machine, use --threads");
  }
  if (invocation.step == SpreadStep::kPrepare && spec.limits.max_pods == 1)
    throw Error(Reason::kInvalidSpec, "--step prepare needs a --parallelism of 2 or more");
  TakeStep(invocation, request);
  return request;
}

JobRequest RequestFromResource(const Resource& resource, const Invocation& invocation) {
  if (resource.is_schedule) {
    throw Error(Reason::kInvalidSpec,
                "only the operator can keep a Schedule; for one run, save its template as a {}",
                NameOf(resource.spec.kind));
  }
  const JobSpec& spec = resource.spec;
  RequireStorage(spec);
  const auto locate = [&](const StorageSpec& place) {
    return place.s3 ? UrlOf(*place.s3, invocation.s3_options)
                    : (fs::path(invocation.volume) / place.path).lexically_normal().string();
  };
  JobRequest request = RequestFor(spec, WithDatabase(invocation.login, spec.database),
                                  resource.identity, locate({spec.path, spec.s3}));
  if (spec.companion) request.companion = locate(*spec.companion);
  request.identities = ReadIdentities(invocation.identity_files);
  request.mask_key = ReadMaskKey(invocation.mask_key_file);
  TakeStep(invocation, request);
  return request;
}

JobRequest RequestFromAssignment(const Assignment& assignment) {
  const JobSpec spec = ParseSpec(assignment.kind, assignment.spec);
  const auto mounted = [](const char* name) -> std::optional<std::string> {
    const fs::path file = fs::path(kTlsMountPath) / name;
    // The kubelet mounts a key that the Secret lacks as a folder.
    return fs::is_regular_file(file) ? std::optional(file.string()) : std::nullopt;
  };
  const LoginFlags login{.ca_file = mounted("ca.crt"),
                         .cert_file = mounted("tls.crt"),
                         .key_file = mounted("tls.key")};
  if (!spec.database.tls_secret.empty() && !login.ca_file && !login.cert_file) {
    throw Error(Reason::kInvalidSpec,
                "the Secret {} of database.tls has neither ca.crt nor tls.crt; give its keys those "
                "names",
                spec.database.tls_secret);
  }
  JobRequest request = RequestFor(spec, WithDatabase(login, spec.database),
                                  {assignment.namespace_name, assignment.name, spec.run_id},
                                  assignment.step == JobStep::kCleanUp ? "" : LocationInPod(spec));
  request.limits.server_memory = assignment.server_memory;
  request.limits.server_use = assignment.server_use;
  request.ceiling = assignment.plan;
  request.schedule = assignment.schedule;
  request.found_as_latest = assignment.found_as_latest;
  request.in_pod = true;
  request.companion = CompanionInPod(spec);
  request.identities = IdentitiesInPod();
  if (const fs::path key = fs::path(kMaskKeyMountPath) / kMaskKeyFile; fs::exists(key))
    request.mask_key = ReadMaskKey(key);
  request.deal = assignment.deal;
  TakeStep(assignment.spread,
           assignment.spread == SpreadStep::kShard ? ShardInPod(assignment.plan.pods) : Shard(),
           request);
  return request;
}

}  // namespace headroom
