#pragma once

#include <memory>
#include <stop_token>

#include "engine/storage/s3/client/client.h"
#include "engine/storage/s3/url.h"
#include "engine/storage/storage.h"

namespace headroom::s3 {

// Returns the prefix of the keys in the URL's folder. It is empty or ends in a slash.
std::string PrefixOf(const Url& url);

// Returns storage in the objects directly under the URL's prefix. It must be locked before it is
// changed. Opening sends nothing, and throws kInvalidSpec.
std::unique_ptr<Storage> OpenFolder(const Url& url, const std::stop_token& stop);

// Opens the object that the URL names or, if there is none, the folder.
Input OpenObjectOrFolder(const Url& url, const std::stop_token& stop);

}  // namespace headroom::s3
