#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/storage/s3/client/client.h"

namespace headroom::s3 {

// An object, or with a slash at the end of its key, a folder.
struct Entry {
  std::string key;
  Bytes size = 0;

  bool operator==(const Entry&) const = default;
};

struct Page {
  std::vector<Entry> entries;
  std::string next;  // The token of the page after it, if there is one.
};

// Parses a ListBucketResult document. It does no I/O.
Page ParsePage(std::string xml);

// Calls `take` for each entry whose key starts with `prefix` and has no later slash, a page at a
// time.
void ListEntries(Client& client, const std::string& prefix,
                 const std::function<void(const Entry&)>& take);

// Sends a HEAD request. A refusal is returned and not thrown, because it has no body to give the
// reason; the request that follows will get one.
HttpReply Head(Client& client, const std::string& key);

bool IsListed(Client& client, const std::string& key);

}  // namespace headroom::s3
