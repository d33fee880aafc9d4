#pragma once

#include <memory>
#include <stop_token>

#include "engine/storage/s3/client/client.h"
#include "engine/storage/s3/url.h"
#include "engine/storage/storage.h"

namespace headroom::s3 {

// The start of the keys in the URL's folder: empty, or with a slash at its end.
std::string PrefixOf(const Url& url);

// Without a body, a refusal has no reason to report, so it is returned. The request that follows
// will get one.
HttpReply Head(Client& client, const std::string& key);

// Storage in the objects directly under the URL's prefix. It must be locked before it is changed.
// Opening sends nothing, and throws kInvalidSpec.
std::unique_ptr<Storage> OpenFolder(const Url& url, const std::stop_token& stop);

// The object that the URL names, or if there is none, the folder.
Input OpenObjectOrFolder(const Url& url, const std::stop_token& stop);

}  // namespace headroom::s3
