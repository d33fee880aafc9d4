#include "engine/dumpfile/manifest.h"

#include "engine/base/error.h"
#include "engine/dumpfile/file_entries.h"
#include "engine/dumpfile/layout.h"

namespace headroom {
namespace {

constexpr int kDeepestNesting = 16;
constexpr const char* kAgeFeature = "age";
constexpr const char* kHistoryFeature = "history";
constexpr const char* kMaskFeature = "mask";
constexpr const char* kSubsetFeature = "subset";

// The checksum covers the content in one spelling, so a tool may space or sort the JSON otherwise.
void AddContent(Checksum& checksum, const Json& json) {
  checksum.Add(nlohmann::json(json).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

Json TableEntry(const DumpedTable& table) {
  Json json = {{"database", table.name.database},
               {"name", table.name.table},
               {"consistent", table.consistent},
               {"schema", ToJson(table.schema)}};
  if (!table.charsets.empty()) json["charsets"] = table.charsets;
  if (!table.where.empty()) json["where"] = table.where;
  if (table.with_history) json["history"] = true;
  json["files"] = Json::array();
  for (const DataFile& file : table.files) json["files"].push_back(ToJson(file));
  return json;
}

DumpedTable TableIn(const Json& json) {
  DumpedTable table{.name = {json.at("database"), json.at("name")},
                    .consistent = json.at("consistent"),
                    .schema = StoredFileIn(json.at("schema")),
                    .charsets = json.value("charsets", std::map<std::string, std::string>()),
                    .where = json.value("where", ""),
                    .with_history = json.value("history", false)};
  for (const auto& [column, charset] : table.charsets) {
    if (charset.empty() ||
        charset.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") != std::string::npos) {
      ThrowBadManifest("\"{}\" is not a character set", charset);
    }
  }
  for (const Json& file : json.at("files")) table.files.push_back(DataFileIn(file));
  return table;
}

template <typename Enum>
Enum ChoiceIn(const Json& json, const char* key) {
  const std::string text = json.at(key);
  if (const auto value = ParseEnum<Enum>(text)) return *value;
  throw Error(Reason::kUnsupportedDump,
              "the dump's {} is \"{}\", and this release knows only {}; upgrade Headroom", key,
              Abbreviate(text, 40), ChoicesOf<Enum>());
}

Json ObjectEntry(const DumpedObject& dumped) {
  const Object& object = dumped.object;
  Json json = {{"kind", NameOf(object.kind)},
               {"database", object.name.database},
               {"name", object.name.table},
               {"schema", ToJson(dumped.schema)}};
  if (!object.table.empty()) json["table"] = object.table;
  if (!dumped.settings.empty()) json["settings"] = dumped.settings;
  if (!dumped.last_value.empty()) json["lastValue"] = dumped.last_value;
  return json;
}

DumpedObject ObjectIn(const Json& json) {
  DumpedObject dumped{{ChoiceIn<ObjectKind>(json, "kind"),
                       {json.at("database"), json.at("name")},
                       json.value("table", "")},
                      StoredFileIn(json.at("schema")),
                      json.value("settings", std::map<std::string, std::string>()),
                      json.value("lastValue", "")};
  if (dumped.last_value.find_first_not_of("-0123456789") != std::string::npos) {
    ThrowBadManifest("\"{}\" is not a sequence's value", dumped.last_value);
  }
  return dumped;
}

void CheckVersion(const Json& version) {
  for (const int known : {kPlainFormatVersion, kFeaturesFormatVersion}) {
    if (version == known) return;
  }
  throw Error(
      Reason::kUnsupportedDump,
      "the dump has format version {}, and this release reads up to version {}; upgrade Headroom",
      Abbreviate(Serialize(version), 40), kFeaturesFormatVersion);
}

// Readers ignore unknown fields, so a dump lists the features without which it would be misread.
void CheckFeatures(const Json& required) {
  for (const Json& feature : required) {
    if (feature == kAgeFeature || feature == kHistoryFeature || feature == kMaskFeature ||
        feature == kSubsetFeature)
      continue;
    throw Error(Reason::kUnsupportedDump,
                "the dump needs the feature {}, which this release lacks; upgrade Headroom",
                Abbreviate(Serialize(feature), 200));
  }
}

Manifest ParseManifestJson(std::string_view text) {
  Manifest manifest;
  std::string section;
  Checksum checksum;
  Json json = Json::parse(text, [&](int depth, Json::parse_event_t event, Json& parsed) {
    using Event = Json::parse_event_t;
    if (depth > kDeepestNesting)
      ThrowBadManifest("it nests deeper than {} levels", kDeepestNesting);
    if (depth == 1 && event == Event::key) section = parsed;
    if (depth == 1 && event == Event::value && section == "formatVersion") CheckVersion(parsed);
    if (depth == 1 && event == Event::array_end && section == "requiredFeatures")
      CheckFeatures(parsed);
    if (depth != 2 || event != Event::object_end || section != "tables") return true;
    manifest.tables.push_back(TableIn(parsed));
    AddContent(checksum, parsed);
    return false;
  });
  CheckVersion(json.at("formatVersion"));
  if (json.at("tables") != Json::array()) ThrowBadManifest("\"tables\" is not a list of tables");
  if (const Json stated = json.value("checksum", Json()); !stated.is_null()) {
    json.erase("checksum");
    json.erase("tables");
    AddContent(checksum, json);
    if (stated != checksum.Hex()) ThrowBadManifest("it does not match its checksum");
  }
  manifest.started_at = json.at("startedAt");
  manifest.finished_at = json.at("finishedAt");
  manifest.server_version = json.at("serverVersion");
  manifest.dialect = json.value("dialect", "");
  manifest.format = ChoiceIn<Format>(json, "format");
  manifest.compression = ChoiceIn<Compression>(json, "compression");
  if (json.contains("content")) manifest.content = ChoiceIn<Content>(json, "content");
  const Json& snapshot = json.at("snapshot");
  manifest.consistency = ChoiceIn<Consistency>(snapshot, "consistency");
  manifest.timestamp = snapshot.value("timestamp", "");
  if (snapshot.contains("binlogFile")) {
    manifest.binlog = {snapshot.at("binlogFile"), snapshot.at("binlogPosition"),
                       snapshot.at("gtidSet")};
    manifest.binlog->server_uuid = snapshot.value("serverUUID", "");
    if (const Json source = snapshot.value("source", Json()); !source.is_null()) {
      manifest.binlog->source = {source.at("host"), source.at("port"), source.at("binlogFile"),
                                 source.at("binlogPosition")};
    }
  }
  if (json.contains("filter")) manifest.filter = json.at("filter").get<std::vector<std::string>>();
  for (const Json& database : json.at("databases")) {
    manifest.databases.push_back({database.at("name"), StoredFileIn(database.at("schema"))});
  }
  for (const Json& object : json.value("objects", Json::array()))
    manifest.objects.push_back(ObjectIn(object));
  for (const Json& file : json.value("invalidObjects", Json::array()))
    manifest.invalid_objects.push_back(StoredFileIn(file));
  for (const Json& account : json.value("accounts", Json::array())) {
    manifest.accounts.push_back(
        {{account.at("user"), account.at("host")}, StoredFileIn(account.at("schema"))});
  }
  for (const Json& omission : json.value("omissions", Json::array()))
    manifest.omissions.push_back({omission.at("kind"), omission.at("name"), omission.at("why")});
  // A later release's value says nothing that the lists of tables and objects do not.
  for (const std::string& name : json.value("omit", std::vector<std::string>())) {
    if (const auto omit = ParseEnum<Omit>(name)) manifest.omit.push_back(*omit);
  }
  manifest.recipients = json.value("recipients", std::vector<std::string>());
  manifest.end_of_time = json.value("endOfTime", "");
  manifest.masked = std::ranges::count(json.value("requiredFeatures", std::vector<std::string>()),
                                       kMaskFeature) > 0;
  return manifest;
}

}  // namespace

int64_t DumpedTable::Rows() const {
  int64_t rows = 0;
  for (const DataFile& file : files) rows += file.rows;
  return rows;
}

Bytes DumpedTable::DataBytes() const {
  Bytes bytes = 0;
  for (const DataFile& file : files) bytes += file.bytes;
  return bytes;
}

std::string DescribeOmissions(const std::vector<Omission>& omissions) {
  std::map<std::string_view, std::vector<std::string>> by_reason;
  for (const auto& [kind, name, why] : omissions) {
    const bool is_whole_object = kind == kOmittedTable || kind == kOmittedAccount ||
                                 kind == "package" || ParseEnum<ObjectKind>(kind);
    by_reason[why].push_back(fmt::format("the {} {}{}", kind, is_whole_object ? "" : "of ", name));
  }
  std::vector<std::string> phrases;
  phrases.reserve(by_reason.size());
  for (const auto& [why, items] : by_reason)
    phrases.push_back(fmt::format("{} ({})", ListSome(items, 3), why));
  return fmt::format("{}", fmt::join(phrases, "; "));
}

void ForEachFile(const Manifest& manifest, const std::function<void(const StoredFile&)>& take) {
  for (const DumpedDatabase& database : manifest.databases) take(database.schema);
  for (const DumpedObject& object : manifest.objects) take(object.schema);
  for (const StoredFile& file : manifest.invalid_objects) take(file);
  for (const DumpedAccount& account : manifest.accounts) take(account.schema);
  for (const DumpedTable& table : manifest.tables) {
    take(table.schema);
    for (const DataFile& file : table.files) take(file.stored);
  }
}

Bytes StoredBytes(const Manifest& manifest) {
  Bytes bytes = 0;
  ForEachFile(manifest, [&](const StoredFile& file) { bytes += file.size; });
  return bytes;
}

void WriteManifest(const Manifest& manifest, Sink& sink) {
  std::vector<std::string> features;
  if (manifest.IsEncrypted()) features.emplace_back(kAgeFeature);
  if (manifest.HasHistory()) features.emplace_back(kHistoryFeature);
  if (manifest.masked) features.emplace_back(kMaskFeature);
  if (manifest.IsSubset()) features.emplace_back(kSubsetFeature);
  Json head = {{"formatVersion", features.empty() ? kPlainFormatVersion : kFeaturesFormatVersion},
               {"writtenBy", "headroom " HEADROOM_VERSION},
               {"startedAt", manifest.started_at},
               {"finishedAt", manifest.finished_at},
               {"serverVersion", manifest.server_version},
               {"dialect", manifest.dialect},
               {"format", NameOf(manifest.format)},
               {"compression", NameOf(manifest.compression)},
               {"content", NameOf(manifest.content)},
               {"snapshot", {{"consistency", NameOf(manifest.consistency)}}},
               {"databases", Json::array()}};
  if (!manifest.timestamp.empty()) head["snapshot"]["timestamp"] = manifest.timestamp;
  if (manifest.binlog) {
    head["snapshot"].update({{"binlogFile", manifest.binlog->file},
                             {"binlogPosition", manifest.binlog->position},
                             {"gtidSet", manifest.binlog->gtid_set}});
    if (!manifest.binlog->server_uuid.empty())
      head["snapshot"]["serverUUID"] = manifest.binlog->server_uuid;
    if (const std::optional<SourcePosition>& source = manifest.binlog->source) {
      head["snapshot"]["source"] = {{"host", source->host},
                                    {"port", source->port},
                                    {"binlogFile", source->file},
                                    {"binlogPosition", source->position}};
    }
  }
  if (manifest.filter) head["filter"] = *manifest.filter;
  for (const DumpedDatabase& database : manifest.databases) {
    head["databases"].push_back({{"name", database.name}, {"schema", ToJson(database.schema)}});
  }
  for (const DumpedObject& object : manifest.objects)
    head["objects"].push_back(ObjectEntry(object));
  for (const auto& [account, schema] : manifest.accounts) {
    head["accounts"].push_back(
        {{"user", account.user}, {"host", account.host}, {"schema", ToJson(schema)}});
  }
  for (const auto& [kind, name, why] : manifest.omissions)
    head["omissions"].push_back({{"kind", kind}, {"name", name}, {"why", why}});
  for (const Omit omit : manifest.omit) head["omit"].push_back(NameOf(omit));
  for (const StoredFile& file : manifest.invalid_objects)
    head["invalidObjects"].push_back(ToJson(file));
  if (!features.empty()) head["requiredFeatures"] = features;
  if (manifest.IsEncrypted()) head["recipients"] = manifest.recipients;
  if (manifest.HasHistory()) head["endOfTime"] = manifest.end_of_time;
  std::string text = Serialize(head);
  text.pop_back();  // The closing brace.
  sink.Write(text + ",\"tables\":[");
  const char* separator = "\n";
  Checksum checksum;
  for (const DumpedTable& table : manifest.tables) {
    const Json entry = TableEntry(table);
    AddContent(checksum, entry);
    sink.Write(std::exchange(separator, ",\n") + Serialize(entry));
  }
  AddContent(checksum, head);
  sink.Write(fmt::format("\n],\"checksum\":\"{}\"}}\n", checksum.Hex()));
}

Manifest ParseManifest(std::string_view text) {
  try {
    return ParseManifestJson(text);
  } catch (const Json::exception& error) {
    ThrowBadManifest("{}", error.what());
  }
}

std::string OwnerText(const Owner& owner) {
  return Serialize({{"namespace", owner.run.namespace_name},
                    {"name", owner.run.name},
                    {"runID", owner.run.run_id},
                    {"request", owner.request},
                    {"schedule", owner.schedule},
                    {"selection", owner.selection},
                    {"server", owner.server}}) +
         "\n";
}

Owner ReadOwner(const Storage& folder) {
  return ParseOwner(ReadAll(*folder.Open(kOwnerFile), kOwnerFile, 64 * kKiB));
}

Owner ParseOwner(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    return {{json.at("namespace"), json.at("name"), json.at("runID")},
            json.at("request"),
            json.value("schedule", ""),
            json.value("selection", ""),
            json.value("server", "")};
  } catch (const Json::exception& error) {
    throw Error(Reason::kDumpDamaged, "{} is damaged: {}", kOwnerFile,
                Abbreviate(error.what(), 300));
  }
}

}  // namespace headroom
