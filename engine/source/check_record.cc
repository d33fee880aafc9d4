#include "engine/source/check_record.h"

#include "engine/dumpfile/file_entries.h"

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

std::string UpdateCheckRecord(Storage& folder, const CompleteDump& dump,
                              const std::function<void(CheckRecord&)>& change) {
  const CheckRecord before = ReadCheckRecord(folder, dump);
  CheckRecord record = before;
  change(record);
  if (record.intact == false) record.proven_time.clear();
  if (record == before) return "";
  Json json = {{"dump", dump.fingerprint()},
               {"provenAt", record.proven_time},
               {"outlivedAt", record.outlived_time}};
  if (record.intact) json["intact"] = *record.intact;
  try {
    WriteWholeFile(folder, kChecksFile, Serialize(json) + "\n");
    folder.Sync();
    return "";
  } catch (const Error& error) {
    if (error.reason() != Reason::kStorageFailed) throw;
    return error.what();
  }
}

}  // namespace headroom
