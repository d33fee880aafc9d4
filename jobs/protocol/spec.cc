#include "jobs/protocol/spec.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/window.h"
#include "engine/sizing/quantity.h"
#include "jobs/protocol/field_reader.h"

namespace headroom {
namespace {

std::vector<std::string_view> FieldsOf(JobKind kind) {
  std::vector<std::string_view> fields = {
      "database", "tables", "resources", "threads",      "sessionVariables", "retry",
      "suspend",  "pod",    "deadline",  "stallTimeout", "throttle",         "parallelism"};
  switch (kind) {
    case JobKind::kDump:
      fields.insert(fields.end(), {"to", "format", "compression", "consistency", "snapshot",
                                   "content", "where", "users", "maxBlockTime", "runID"});
      break;
    case JobKind::kImport:
      fields.insert(fields.end(),
                    {"from", "rename", "ifExists", "analyze", "definers", "enableEvents",
                     "skipUnsupported", "content", "users", "verify", "checkpointSchema", "dryRun",
                     "defaultDatabase", "csv", "runID"});
      break;
    case JobKind::kAnalyze:
      fields.insert(fields.end(), {"staleOnly", "histograms", "maxDuration", "window"});
      break;
  }
  return fields;
}

std::string RequiredText(const FieldReader& field) {
  std::string text = field.Required().Text().value_or("");
  if (text.empty()) field.Reject("some text");
  return text;
}

DatabaseSpec ParseDatabase(const FieldReader& database) {
  database.Required().AllowOnly({"host", "port", "user", "passwordSecretRef", "tls", "podSelector",
                                 "container", "memoryLimit"});
  DatabaseSpec parsed{.host = RequiredText(database["host"]),
                      .user = RequiredText(database["user"])};
  parsed.port = database["port"].Integer(1, 65535).value_or(parsed.port);
  parsed.tls_mode =
      database["tls"].AllowOnly({"mode", "secretRef"})["mode"].Choice(parsed.tls_mode);
  return parsed;
}

Limits ParseLimits(const FieldReader& spec) {
  const FieldReader limits = spec["resources"].AllowOnly({"limits", "requests"})["limits"];
  return {.job_memory = limits["memory"].Size(),
          .job_millicores = limits["cpu"].Parsed(ParseMillicores, "a quantity such as 500m or 2"),
          .server_memory = spec["database"]["memoryLimit"].Size(),
          .max_threads = spec["threads"].Integer(1, kMaxThreads),
          .max_pods = spec["parallelism"].Integer(1, kMaxPods).value_or(1)};
}

std::string ParseVolumePath(const FieldReader& volume) {
  const FieldReader field = volume.AllowOnly({"claimName", "path"})["path"];
  const std::filesystem::path path = field.Text().value_or("");
  if (path.is_absolute() || std::find(path.begin(), path.end(), "..") != path.end()) {
    field.Reject("a relative path without \"..\"");
  }
  return path;
}

S3Spec ParseS3(const FieldReader& s3) {
  const std::map<std::string_view, std::string_view> options = {
      {"endpoint", "endpoint"},
      {"region", "region"},
      {"forcePathStyle", "force-path-style"},
      {"storageClass", "storage-class"},
      {"sse", "sse"},
      {"sseKMSKeyID", "sse-kms-key-id"},
      {"acl", "acl"},
      {"roleARN", "role-arn"},
      {"externalID", "external-id"},
      {"instanceRole", "instance-role"}};
  std::vector<std::string_view> fields = {"bucket", "prefix", "secretRef", "caSecretRef"};
  for (const auto& [field, option] : options) fields.push_back(field);
  s3.AllowOnly(fields);
  const auto secret = [&](std::string_view field) {
    return s3[field].present() ? RequiredText(s3[field].AllowOnly({"name"})["name"]) : "";
  };
  S3Spec parsed{.bucket = RequiredText(s3["bucket"]),
                .prefix = s3["prefix"].Text().value_or(""),
                .secret = secret("secretRef"),
                .ca_secret = secret("caSecretRef")};
  if (parsed.bucket.find_first_of("/:?") != std::string::npos)
    s3["bucket"].Reject("only a bucket's name, with the rest in prefix");
  for (const auto& [field, option] : options) {
    if (const auto value = s3[field].Text()) parsed.options.emplace(option, *value);
  }
  return parsed;
}

void ParseStorage(const FieldReader& storage, JobSpec& job) {
  job.limits.on_s3 = storage["s3"].present();
  if (job.limits.on_s3 == storage["volume"].present()) storage.Reject("either a volume or s3");
  if (job.limits.on_s3) {
    job.s3 = ParseS3(storage["s3"]);
  } else {
    job.path = ParseVolumePath(storage["volume"]);
  }
}

void ParseSource(const FieldReader& from, JobSpec& job) {
  from.Required().AllowOnly({"volume", "s3", "dumpRef", "latest"});
  job.latest = from["latest"].Boolean().value_or(false);
  if (!from["dumpRef"].present()) {
    ParseStorage(from, job);
    return;
  }
  if (job.latest || from["volume"].present() || from["s3"].present())
    from.Reject("a dumpRef alone, or else a volume or s3");
  job.dump_ref = RequiredText(from["dumpRef"].AllowOnly({"name"})["name"]);
}

std::optional<std::chrono::seconds> TimeLimit(const FieldReader& field) {
  return field.Parsed(ParsePositiveDuration, kTimeLimitForm);
}

PaceOptions ParsePace(const FieldReader& spec) {
  const FieldReader throttle = spec["throttle"];
  throttle.AllowOnly({"bytesPerSecond", "maxReplicaLag", "replicas"});
  PaceOptions pace{
      .deadline = TimeLimit(spec["deadline"]),
      .stall_timeout = TimeLimit(spec["stallTimeout"]),
      .throttle = {.bytes_per_second = throttle["bytesPerSecond"].Parsed(ParseRate, kRateForm),
                   .max_replica_lag = TimeLimit(throttle["maxReplicaLag"])}};
  for (const FieldReader& replica : throttle["replicas"].Items()) {
    replica.AllowOnly({"host", "port"});
    pace.throttle.replicas.push_back(
        {RequiredText(replica["host"]), replica["port"].Integer(1, 65535)});
  }
  CheckThrottle(pace.throttle);
  return pace;
}

Window ParseWindow(const FieldReader& fields) {
  fields.AllowOnly({"start", "end", "timeZone"});
  const auto time = [&](std::string_view key) {
    return fields[key]
        .Required()
        .Parsed(ParseTimeOfDay, "a time of day such as \"02:30\"")
        .value_or(std::chrono::minutes(0));
  };
  Window window{time("start"), time("end")};
  window.time_zone = fields["timeZone"].Text().value_or(window.time_zone);
  CheckWindow(window);
  return window;
}

void ParseDumpFields(const FieldReader& spec, DumpOptions& dump) {
  dump.format = spec["format"].Choice(dump.format);
  dump.compression = spec["compression"].Choice(dump.compression);
  dump.consistency = spec["consistency"].Choice(dump.consistency);
  dump.snapshot = spec["snapshot"].Text().value_or("");
  dump.content = spec["content"].Choice(dump.content);
  for (const FieldReader& rule : spec["where"].Items()) {
    rule.AllowOnly({"tables", "condition"});
    dump.where.push_back({RequiredText(rule["tables"]), RequiredText(rule["condition"])});
  }
  dump.users = spec["users"].Boolean().value_or(false);
  dump.max_block_time = spec["maxBlockTime"]
                            .Parsed(ParseDuration, "a duration such as 30s or 5m")
                            .value_or(dump.max_block_time);
}

CsvOptions ParseCsv(const FieldReader& csv) {
  csv.AllowOnly({"table", "separator", "encoding", "backslashEscapes", "headerLine", "columns",
                 "dateOrder", "decimalMark", "nullText", "emptyCells", "noQuotes", "trimSpaces"});
  CsvOptions options{.table = RequiredText(csv["table"]),
                     .separator = csv["separator"].Text().value_or(""),
                     .encoding = csv["encoding"].Text().value_or(""),
                     .backslash_escapes = csv["backslashEscapes"].Boolean().value_or(false),
                     .no_quotes = csv["noQuotes"].Boolean().value_or(false),
                     .trim_spaces = csv["trimSpaces"].Boolean().value_or(false),
                     .header_line = csv["headerLine"].Integer(1, kLastHeaderLine),
                     .date_order = csv["dateOrder"].Choice<DateOrder>(),
                     .decimal_mark = csv["decimalMark"].Choice<DecimalMark>(),
                     .null_text = csv["nullText"].Text(),
                     .empty_cells = csv["emptyCells"].Choice<EmptyCells>()};
  for (const FieldReader& name : csv["columns"].Items())
    options.columns.push_back(RequiredText(name));
  return options;
}

void ParseImportFields(const FieldReader& spec, ImportOptions& import) {
  for (const FieldReader& rule : spec["rename"].Items()) {
    rule.AllowOnly({"from", "to"});
    import.rename.push_back({RequiredText(rule["from"]), RequiredText(rule["to"])});
  }
  import.if_exists = spec["ifExists"].Choice(import.if_exists);
  import.analyze = spec["analyze"].Choice(import.analyze);
  import.definers = spec["definers"].Choice(import.definers);
  import.enable_events = spec["enableEvents"].Boolean().value_or(false);
  import.skip_unsupported = spec["skipUnsupported"].Boolean().value_or(false);
  import.content = spec["content"].Choice(import.content);
  import.users = spec["users"].Boolean().value_or(false);
  import.verify = spec["verify"].Choice(import.verify);
  import.checkpoint_schema = spec["checkpointSchema"].Text().value_or(import.checkpoint_schema);
  import.dry_run = spec["dryRun"].Boolean().value_or(false);
  import.default_database = spec["defaultDatabase"].Text().value_or("");
  if (spec["csv"].present()) import.csv = ParseCsv(spec["csv"]);
}

void ParseAnalyzeFields(const FieldReader& spec, AnalyzeOptions& analyze) {
  analyze.stale_only = spec["staleOnly"].Boolean().value_or(analyze.stale_only);
  analyze.histograms = spec["histograms"].Boolean().value_or(analyze.histograms);
  analyze.max_duration =
      spec["maxDuration"].Parsed(ParseDuration, "a duration such as 90s or 1h30m");
  if (spec["window"].present()) analyze.window = ParseWindow(spec["window"]);
}

}  // namespace

JobSpec ParseSpec(JobKind kind, const nlohmann::json& spec) {
  const FieldReader fields(&spec, "spec");
  fields.Required().AllowOnly(FieldsOf(kind));

  JobSpec job{.kind = kind,
              .database = ParseDatabase(fields["database"]),
              .session_variables = fields["sessionVariables"].TextMap(),
              .limits = ParseLimits(fields),
              .run_id = fields["runID"].Text().value_or(""),
              .pace = ParsePace(fields)};
  for (const FieldReader& rule : fields["tables"].Items()) job.tables.push_back(RequiredText(rule));
  job.max_attempts =
      fields["retry"].AllowOnly({"maxAttempts"})["maxAttempts"].Integer(1, 100).value_or(
          job.max_attempts);

  switch (kind) {
    case JobKind::kDump:
      ParseStorage(fields["to"].Required().AllowOnly({"volume", "s3"}), job);
      ParseDumpFields(fields, job.dump);
      break;
    case JobKind::kImport:
      ParseSource(fields["from"], job);
      ParseImportFields(fields, job.import);
      break;
    case JobKind::kAnalyze:
      ParseAnalyzeFields(fields, job.analyze);
      break;
  }
  return job;
}

void CheckThrottle(const ThrottleOptions& throttle) {
  if (throttle.max_replica_lag.has_value() != throttle.replicas.empty()) return;
  throw Error(Reason::kInvalidSpec,
              "a throttle by lag needs both maxReplicaLag (--max-replica-lag) and replicas "
              "(--replica); give both or neither");
}

PruneOptions ParseRetention(const nlohmann::json& retention) {
  const FieldReader fields(&retention, "retention");
  fields.AllowOnly({"keepLast", "maxAge"});
  return {fields["keepLast"].Integer(1, kMostKept), TimeLimit(fields["maxAge"])};
}

std::optional<std::chrono::seconds> ParsePositiveDuration(std::string_view text) {
  const auto duration = ParseDuration(text);
  return duration == std::chrono::seconds(0) ? std::nullopt : duration;
}

// "20" and "20m" are surely meant as megabytes.
std::optional<Bytes> ParseRate(std::string_view text) {
  const auto bytes = ParseBytes(text);
  return bytes < 1000 ? std::nullopt : bytes;
}

}  // namespace headroom
