#include "jobs/protocol/spec.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/option_table.h"
#include "engine/base/window.h"
#include "engine/sizing/quantity.h"
#include "jobs/protocol/field_reader.h"

namespace headroom {
namespace {

template <typename Options>
std::vector<std::string_view> WithFieldsOf(std::vector<std::string_view> fields) {
  ForEachOption<Options>([&](const auto& option) { fields.push_back(option.field); });
  return fields;
}

std::vector<std::string_view> FieldsOf(JobKind kind) {
  std::vector<std::string_view> fields = {
      "database", "tables", "resources", "threads",      "sessionVariables", "retry",
      "suspend",  "pod",    "deadline",  "stallTimeout", "throttle",         "parallelism"};
  switch (kind) {
    case JobKind::kDump:
      fields.insert(fields.end(), {"to", "runID"});
      return WithFieldsOf<DumpOptions>(fields);
    case JobKind::kImport:
      fields.insert(fields.end(), {"from", "runID", "decrypt"});
      return WithFieldsOf<ImportOptions>(fields);
    case JobKind::kRestoreTest:
      std::erase(fields, "parallelism");
      fields.insert(fields.end(), {"from", "decrypt"});
      return WithFieldsOf<RestoreTestOptions>(fields);
    case JobKind::kBinlogArchive:
      return WithFieldsOf<ArchiveOptions>(
          {"database", "resources", "sessionVariables", "retry", "suspend", "pod", "to", "dumps"});
    case JobKind::kAnalyze:
      break;
  }
  return WithFieldsOf<AnalyzeOptions>(fields);
}

std::string RequiredText(const FieldReader& field) {
  std::string text = field.Required().Text().value_or("");
  if (text.empty()) field.Reject("some text");
  return text;
}

DatabaseSpec ParseDatabase(const FieldReader& database) {
  database.Required().AllowOnly({"host", "port", "user", "passwordSecretRef", "tls", "podSelector",
                                 "container", "memoryLimit", "allowCleartextPassword"});
  DatabaseSpec parsed{.host = RequiredText(database["host"]),
                      .user = RequiredText(database["user"])};
  parsed.port = database["port"].Integer(1, 65535).value_or(parsed.port);
  const FieldReader tls = database["tls"].AllowOnly({"mode", "secretRef"});
  parsed.tls_mode = tls["mode"].Choice<TlsMode>();
  parsed.tls_secret = tls["secretRef"]["name"].Text().value_or("");
  parsed.allows_cleartext_password = database["allowCleartextPassword"].Boolean().value_or(false);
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

StorageSpec ParsePlace(const FieldReader& storage) {
  if (storage["s3"].present() == storage["volume"].present())
    storage.Reject("either a volume or s3");
  if (storage["s3"].present()) return {.s3 = ParseS3(storage["s3"])};
  return {ParseVolumePath(storage["volume"])};
}

void ParseStorage(const FieldReader& storage, JobSpec& job) {
  StorageSpec place = ParsePlace(storage);
  job.limits.on_s3 = place.s3.has_value();
  job.path = std::move(place.path);
  job.s3 = std::move(place.s3);
}

void ParseCompanion(const FieldReader& storage, JobSpec& job) {
  if (storage.present()) job.companion = ParsePlace(storage.AllowOnly({"volume", "s3"}));
}

void ParseSource(const FieldReader& from, JobSpec& job) {
  from.Required().AllowOnly({"volume", "s3", "dumpRef", "latest"});
  const bool is_named = from["dumpRef"].present();
  job.latest = from["latest"].Boolean().value_or(job.kind == JobKind::kRestoreTest && !is_named);
  if (!is_named) {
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

// Without quotes, YAML takes the word Null for no value.
MaskRule ParseMaskRule(const FieldReader& fields) {
  fields.Required().AllowOnly({"tables", "columns", "as", "value", "meetsChecks"});
  MaskRule rule{.tables = RequiredText(fields["tables"]),
                .kind = fields["as"].is_null() ? MaskKind::kNull
                                               : fields["as"].Required().Choice(MaskKind::kRefuse),
                .value = fields["value"].Text(),
                .meets_checks = fields["meetsChecks"].Boolean().value_or(false)};
  for (const FieldReader& column : fields["columns"].Required().Items())
    rule.columns.push_back(RequiredText(column));
  return rule;
}

template <HasOptionTable Options>
Options ParseOptions(const FieldReader& fields);

// Reads a field that is present.
template <typename Value>
Value ParseValue(const FieldReader& field, Bounds bounds) {
  if constexpr (std::is_same_v<Value, CsvOptions>) {
    RequiredText(field.AllowOnly(WithFieldsOf<CsvOptions>({}))["table"]);
    return ParseOptions<CsvOptions>(field);
  } else if constexpr (std::is_same_v<Value, MaskOptions>) {
    field["keySecretRef"].AllowOnly({"name", "key"});
    if (field.AllowOnly({"rules", "keySecretRef"})["rules"].Items().empty())
      field["rules"].Reject("a list of at least one rule");
    return ParseOptions<MaskOptions>(field);
  } else if constexpr (std::is_same_v<Value, PointInTime>) {
    return ParseOptions<PointInTime>(field.AllowOnly(WithFieldsOf<PointInTime>({"logs"})));
  } else if constexpr (std::is_same_v<Value, EncryptOptions>) {
    if (field.AllowOnly({"recipients"})["recipients"].Items().empty())
      field["recipients"].Reject("at least one age public key");
    return ParseOptions<EncryptOptions>(field);
  } else if constexpr (std::is_same_v<Value, MaskRule>) {
    return ParseMaskRule(field);
  } else if constexpr (std::is_same_v<Value, bool>) {
    return field.Boolean().value_or(false);
  } else if constexpr (std::is_same_v<Value, int>) {
    return field.Integer(bounds.least, bounds.most).value_or(0);
  } else if constexpr (NamedEnum<Value>) {
    return field.Choice(Value());
  } else if constexpr (std::is_same_v<Value, std::string>) {
    return field.Text().value_or("");
  } else if constexpr (std::is_same_v<Value, std::chrono::seconds>) {
    return field.Parsed(ParseDuration, kDurationForm).value_or(Value());
  } else if constexpr (std::is_same_v<Value, Window>) {
    return ParseWindow(field);
  } else if constexpr (std::is_same_v<Value, RowRule>) {
    field.AllowOnly({"tables", "condition"});
    return {RequiredText(field["tables"]), RequiredText(field["condition"])};
  } else if constexpr (std::is_same_v<Value, RenameRule>) {
    field.AllowOnly({"from", "to"});
    return {RequiredText(field["from"]), RequiredText(field["to"])};
  } else if constexpr (requires(Value value) { value.has_value(); }) {
    return ParseValue<typename Value::value_type>(field, bounds);
  } else {
    Value items;
    for (const FieldReader& item : field.Items()) {
      if constexpr (std::is_same_v<typename Value::value_type, std::string>) {
        items.push_back(RequiredText(item));
      } else {
        items.push_back(ParseValue<typename Value::value_type>(item, bounds));
      }
    }
    return items;
  }
}

template <HasOptionTable Options>
Options ParseOptions(const FieldReader& fields) {
  Options options;
  ForEachOption<Options>([&]<typename Value>(const Option<Options, Value>& option) {
    const FieldReader field = fields[option.field];
    if (field.present()) options.*option.member = ParseValue<Value>(field, option.bounds);
  });
  return options;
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
      job.dump = ParseOptions<DumpOptions>(fields);
      // A key that has lost its rules must not give a dump with the real values.
      if (fields["mask"].is_null()) fields["mask"].Reject("a mapping with rules");
      break;
    case JobKind::kImport:
      ParseSource(fields["from"], job);
      job.import = ParseOptions<ImportOptions>(fields);
      ParseCompanion(fields["pointInTime"]["logs"], job);
      break;
    case JobKind::kBinlogArchive:
      ParseStorage(fields["to"].Required().AllowOnly({"volume", "s3"}), job);
      ParseCompanion(fields["dumps"], job);
      job.archive = ParseOptions<ArchiveOptions>(fields);
      job.archive.follow = fields["follow"].Boolean().value_or(true);
      job.limits.max_threads = 1;
      break;
    case JobKind::kRestoreTest:
      ParseSource(fields["from"], job);
      job.restore_test = ParseOptions<RestoreTestOptions>(fields);
      break;
    case JobKind::kAnalyze:
      job.analyze = ParseOptions<AnalyzeOptions>(fields);
      break;
  }
  if (const FieldReader decrypt = fields["decrypt"]; decrypt.present()) {
    job.decrypt_secret =
        RequiredText(decrypt.AllowOnly({"secretRef"})["secretRef"].AllowOnly({"name"})["name"]);
  }
  return job;
}

MaskOptions ParseMaskRules(const nlohmann::json& file) {
  FieldReader(&file, "the file").AllowOnly({"rules"});
  return ParseValue<MaskOptions>(FieldReader(&file, ""), {});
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
