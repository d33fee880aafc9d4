#pragma once

// These functions convert a file's JSON entry, which the manifest and the journal both hold.

#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/dumpfile/layout.h"

namespace headroom {

using Json = nlohmann::ordered_json;

// Returns the JSON as one line.
std::string Serialize(const Json& json);

Json ToJson(const StoredFile& file);
Json ToJson(const DataFile& file);

// Both parse an entry. They throw kDumpDamaged or a Json::exception, and accept no name that leads
// out of the dump.
StoredFile StoredFileIn(const Json& json);
DataFile DataFileIn(const Json& json);

template <typename... Args>
[[noreturn]] void ThrowBadManifest(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(Reason::kDumpDamaged,
              "{} is damaged: {}; restore it from another copy, or dump again", kManifestFile,
              Abbreviate(fmt::format(format, std::forward<Args>(args)...), 300));
}

}  // namespace headroom
