#include "engine/dumpfile/file_entries.h"

namespace headroom {
namespace {

int64_t CountIn(const Json& json, const char* key) {
  constexpr int64_t kLargestCount = int64_t{1} << 48;
  const Json& value = json.at(key);
  if (!value.is_number_unsigned() || value > kLargestCount)
    ThrowBadManifest("\"{}\" is not a count", key);
  return value;
}

}  // namespace

std::string Serialize(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json ToJson(const StoredFile& file) {
  return {{"name", file.name}, {"size", file.size}, {"xxh128", file.checksum}};
}

Json ToJson(const DataFile& file) {
  Json entry = ToJson(file.stored);
  entry.update({{"rows", file.rows}, {"bytes", file.bytes}, {"widestRow", file.widest_row}});
  return entry;
}

StoredFile StoredFileIn(const Json& json) {
  StoredFile file{json.at("name"), CountIn(json, "size"), json.at("xxh128")};
  if (file.name.find_first_of({'/', '\0'}) != std::string::npos || file.name.starts_with('.')) {
    ThrowBadManifest("\"{}\" is not the name of a file in the dump", file.name);
  }
  return file;
}

DataFile DataFileIn(const Json& json) {
  return {StoredFileIn(json), CountIn(json, "rows"), CountIn(json, "bytes"),
          CountIn(json, "widestRow")};
}

}  // namespace headroom
