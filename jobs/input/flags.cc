#include "jobs/input/flags.h"

#include <algorithm>

#include "engine/sizing/quantity.h"
#include "engine/sql/catalog/table_filter.h"

namespace headroom {
namespace {

constexpr const char* kSpreadGroup = "On several machines";

std::optional<Shard> ParseShard(const std::string& text) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos) return std::nullopt;
  const int64_t index = ParseInteger(text.substr(0, slash)).value_or(-1);
  const int64_t count = ParseInteger(text.substr(slash + 1)).value_or(0);
  if (index < 0 || index >= count || count > kMaxPods) return std::nullopt;
  return Shard{static_cast<int>(index), static_cast<int>(count)};
}

void AddSize(CLI::App& app, const std::string& name, std::optional<Bytes>& target,
             const std::string& help) {
  AddParsed(app, name, target, ParseBytes, "a quantity such as 128Mi or 16Gi", help)
      ->type_name("SIZE");
}

// Parses "db-1", "db-1:3307", "::1" or "[::1]:3307".
Replica ParseReplica(const std::string& text) {
  Replica replica{text};
  const size_t colon = text.rfind(':');
  if (colon != std::string::npos && (colon == text.find(':') || text[colon - 1] == ']')) {
    const int64_t port = ParseInteger(text.substr(colon + 1)).value_or(0);
    replica = {port >= 1 && port <= 65535 ? text.substr(0, colon) : "", static_cast<int>(port)};
  }
  std::erase_if(replica.host, [](char c) { return c == '[' || c == ']'; });
  if (replica.host.empty())
    throw CLI::ValidationError(fmt::format("--replica takes HOST or HOST:PORT, not \"{}\"", text));
  return replica;
}

}  // namespace

void AddRepeated(CLI::App& app, const std::string& names, const std::string& type,
                 const std::string& help, const std::function<void(const std::string&)>& add,
                 char delimiter) {
  app.add_option_function<std::vector<std::string>>(
         names,
         [add](const std::vector<std::string>& values) { std::ranges::for_each(values, add); },
         help)
      ->type_name(type)
      ->allow_extra_args(false)
      ->delimiter(delimiter);
}

void AddTimeLimit(CLI::App& app, const std::string& name,
                  std::optional<std::chrono::seconds>& target, const std::string& help) {
  AddParsed(app, name, target, ParsePositiveDuration, std::string(kTimeLimitForm), help)
      ->type_name("DURATION");
}

void AddSecrets(CLI::App& app, LoginFlags& login) {
  app.option_defaults()->group("Connection");
  app.add_option_function<std::vector<std::string>>(
         "-p,--password",
         [&login](const std::vector<std::string>& values) {
           login.ask_password = values.empty() || values.back().empty();
           if (!login.ask_password) login.password = values.back();
         },
         "Alone, asks for the password. MYSQL_PWD and the files below are safer than a value here")
      ->expected(0, 1)
      ->allow_extra_args(false);
  app.add_option("--password-file", login.password_file, "A file that holds the password")
      ->type_name("FILE");
  app.add_option("--defaults-file", login.defaults_file,
                 "A MySQL option file with a [client] group")
      ->type_name("FILE");
  app.add_option("--ca,--ssl-ca", login.ca_file,
                 "The CA to verify the server with; implies verifyca")
      ->type_name("FILE");
  app.add_option("--cert,--ssl-cert", login.cert_file, "The client's certificate")
      ->type_name("FILE");
  app.add_option("--key,--ssl-key", login.key_file, "The client's private key")->type_name("FILE");
  app.add_flag("--enable-cleartext-plugin", login.allows_cleartext_password,
               "Send the password as it is if the server asks, as LDAP, PAM and IAM logins do");
}

void AddConnection(CLI::App& app, LoginFlags& login) {
  app.option_defaults()->group("Connection");
  app.add_option("-h,--host", login.host, "Default 127.0.0.1");
  app.add_option("-P,--port", login.port, "Default 3306")
      ->check(CLI::Range(1, 65535).description(""));
  app.add_option("-S,--socket", login.socket, "A Unix socket, in place of host and port")
      ->type_name("FILE");
  app.add_option("-u,--user", login.user, "Default root");
  AddChoice<TlsMode>(app, "--tls-mode,--ssl-mode", login.tls_mode, "Default preferred");
  AddSecrets(app, login);
}

void AddSelection(CLI::App& app, JobSpec& spec, const std::string& filter_names) {
  app.option_defaults()->group("Selection");
  AddRepeated(
      app, "-B,--database", "NAME", "A whole database; default: all but the system's",
      [&spec](const std::string& name) {
        spec.tables.push_back(TableFilter::RuleForDatabase(name));
      },
      ',');
  AddRepeated(
      app, "-T,--tables-list", "DB.TABLE", "Tables, separated by commas",
      [&spec](const std::string& name) { spec.tables.push_back(name); }, ',');
  AddRepeated(app, filter_names, "RULE",
              "A rule such as 'shop.*' or '!shop.tmp_*'; the last match wins",
              [&spec](const std::string& rule) { spec.tables.push_back(rule); });
}

void AddProcessLimits(CLI::App& app, JobSpec& spec) {
  app.option_defaults()->group("Limits");
  AddSize(app, "--memory-limit", spec.limits.job_memory,
          "For this whole process; default: its cgroup's, or 256Mi");
  AddParsed(app, "--cpu-limit", spec.limits.job_millicores, ParseMillicores,
            "a quantity such as 500m or 2", "The cores to plan for; default: the cgroup's")
      ->type_name("CORES");
  app.add_option("--max-attempts", spec.max_attempts, "Default 6")
      ->check(CLI::Range(1, 100).description(""));
  const auto add_variable = [&spec](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos)
      throw CLI::ValidationError(fmt::format("--param takes NAME=VALUE, not \"{}\"", text));
    spec.session_variables[text.substr(0, equals)] = text.substr(equals + 1);
  };
  AddRepeated(app, "--param", "NAME=VALUE", "A session variable for every connection",
              add_variable);
  AddRepeated(app, "--params", "NAME=VALUE,...", "Several, as Dumpling takes them", add_variable,
              ',');
}

void AddLimits(CLI::App& app, JobSpec& spec) {
  AddProcessLimits(app, spec);
  app.add_option("-t,--threads", spec.limits.max_threads, "A ceiling, never a promise; default 8")
      ->check(CLI::Range(1, kMaxThreads).description(""));
  AddSize(app, "--server-memory-limit", spec.limits.server_memory,
          "The server's; without it, at most 4 threads");
  AddSize(app, "--server-memory-use", spec.limits.server_use,
          "What the server's container uses now; it can only narrow the plan");
  app.add_option_function<std::string>(
         "--tidb-mem-quota-query",
         [&spec](const std::string& bytes) {
           spec.session_variables["tidb_mem_quota_query"] = bytes;
         },
         "Dumpling's name for that --param; default: the plan's quota")
      ->type_name("BYTES");
}

void AddPace(CLI::App& app, PaceOptions& pace) {
  app.option_defaults()->group("Pace");
  AddTimeLimit(app, "--deadline", pace.deadline, "Fail if all attempts together take longer");
  AddTimeLimit(app, "--stall-timeout", pace.stall_timeout,
               "End an attempt in which nothing has moved for this long");
  ThrottleOptions& throttle = pace.throttle;
  AddParsed(app, "--bytes-per-second", throttle.bytes_per_second, ParseRate, std::string(kRateForm),
            "The most to dump or load, before compression")
      ->type_name("SIZE");
  AddTimeLimit(app, "--max-replica-lag", throttle.max_replica_lag,
               "Wait while a --replica is further behind");
  AddRepeated(
      app, "--replica", "HOST[:PORT]", "A replica to watch, with the same account",
      [&throttle](const std::string& text) { throttle.replicas.push_back(ParseReplica(text)); },
      ',');
}

void AddRun(CLI::App& app, Invocation& invocation) {
  app.add_option("--run-id", invocation.spec.run_id,
                 "Names the run: the same ID resumes it, or finds it done");
  app.add_flag("--restart", invocation.restart, "Forget the run's earlier work");
}

void AddParallelism(CLI::App& app, JobSpec& spec) {
  app.add_option("--parallelism", spec.limits.max_pods,
                 "The most shards to prepare for; the server may have room for fewer")
      ->check(CLI::Range(1, kMaxPods).description(""))
      ->group(kSpreadGroup);
}

void AddSteps(CLI::App& app, Invocation& invocation, bool with_deal_flag) {
  const auto parse_step = [](const std::string& text) {
    const auto step = ParseEnum<SpreadStep>(text);
    return step == SpreadStep::kShard ? std::nullopt : step;
  };
  AddParsed(app, "--step", invocation.step, parse_step, "prepare or finish",
            "Run only the step before the shards, or the one after them")
      ->type_name("prepare|finish")
      ->group(kSpreadGroup);
  CLI::Option* shard =
      AddParsed(app, "--shard", invocation.shard, ParseShard,
                fmt::format("I/N, with I from 0 to N-1 and N at most {}", kMaxPods),
                "Run only shard I of N, counted from 0")
          ->type_name("I/N")
          ->excludes("--step")
          ->group(kSpreadGroup);
  if (!with_deal_flag) return;
  app.add_option("--deal", invocation.deal,
                 "As an analyze's prepare step printed it; give it to every shard or to none")
      ->needs(shard)
      ->group(kSpreadGroup);
}

void AddS3(CLI::App& app, s3::Values& options) {
  app.option_defaults()->group("S3, unless the URL has an option of the same name");
  const auto add = [&](const std::string& name, const std::string& type, const std::string& help) {
    app.add_option_function<std::string>(
           "--s3." + name, [&options, name](const std::string& value) { options[name] = value; },
           help)
        ->type_name(type);
  };
  const auto add_switch = [&](const std::string& name, const std::string& help) {
    app.add_flag_function(
        "--s3." + name, [&options, name](int64_t on) { options[name] = on > 0 ? "true" : "false"; },
        help);
  };
  add("endpoint", "URL", "Such as http://minio:9000; default AWS");
  add("region", "NAME", "Default: the bucket's");
  add_switch("force-path-style",
             "Or =false for the bucket in the host name; default with an endpoint");
  add("provider", "NAME", "Dumpling's way to choose that");
  add("ca", "FILE", "The CA to verify the endpoint with");
  add("storage-class", "NAME", "Such as STANDARD_IA");
  add("sse", "AES256|aws:kms", "Server-side encryption");
  add("sse-kms-key-id", "ID", "The KMS key; implies aws:kms");
  add("acl", "NAME", "A canned ACL");
  add("profile", "NAME", "Of the files in ~/.aws");
  add("credentials-dir", "PATH", "Holds the files AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  add_switch("instance-role", "Take the keys from EC2's instance metadata service");
  add("role-arn", "ARN", "A role to assume with the keys");
  add("external-id", "ID", "The one that the role asks for");
}

}  // namespace headroom
