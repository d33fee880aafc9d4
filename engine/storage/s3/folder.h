#pragma once

#include <memory>
#include <stop_token>

#include "engine/storage/s3/url.h"
#include "engine/storage/storage.h"

namespace headroom::s3 {

// Storage in the objects directly under the URL's prefix. It must be locked before it is changed.
// Opening sends nothing, and throws kInvalidSpec.
std::unique_ptr<Storage> OpenFolder(const Url& url, const std::stop_token& stop);

// The object that the URL names, or if there is none, the folder.
Input OpenObjectOrFolder(const Url& url, const std::stop_token& stop);

}  // namespace headroom::s3
