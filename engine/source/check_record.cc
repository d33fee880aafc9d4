#include "engine/source/check_record.h"

#include "engine/dumpfile/file_entries.h"
#include "engine/storage/side_file.h"

namespace headroom {

CheckRecord ReadCheckRecord(const Storage& folder, const CompleteDump& dump) {
  if (!folder.WrittenAt(kChecksFile)) return {};
  try {
    const Json json = Json::parse(ReadAll(*folder.Open(kChecksFile), kChecksFile, kKiB));
    if (json.at("dump") != dump.fingerprint()) return {};
    return {json.contains("intact") ? std::optional(json.at("intact").get<bool>()) : std::nullopt,
            json.value("provenAt", ""), json.value("outlivedAt", "")};
  } catch (const Json::exception&) {
    return {};
  } catch (const Error& error) {
    if (error.reason() != Reason::kDumpDamaged && error.reason() != Reason::kStorageFailed) throw;
    return {};
  }
}

std::string UpdateCheckRecord(const std::string& location, const CompleteDump& dump,
                              const std::function<void(CheckRecord&)>& change,
                              const std::stop_token& stop) {
  const CheckRecord before = ReadCheckRecord(*OpenStorage(location, stop), dump);
  CheckRecord record = before;
  change(record);
  if (record.intact == false) record.proven_time.clear();
  if (record == before) return "";
  Json json = {{"dump", dump.fingerprint()},
               {"provenAt", record.proven_time},
               {"outlivedAt", record.outlived_time}};
  if (record.intact) json["intact"] = *record.intact;
  try {
    PutSideFile(location, kChecksFile, Serialize(json) + "\n", stop);
    return "";
  } catch (const Error& error) {
    if (error.reason() != Reason::kStorageFailed) throw;
    return error.what();
  }
}

}  // namespace headroom
