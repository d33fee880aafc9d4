#include "engine/storage/s3/listing.h"

#include <algorithm>
#include <pugixml.hpp>

#include "engine/base/error.h"

namespace headroom::s3 {
namespace {

// A thousand keys of the greatest length, each byte encoded.
constexpr Bytes kLongestPage = 4 * kMiB;

}  // namespace

Page ParsePage(std::string xml) {
  pugi::xml_document document;
  document.load_buffer_inplace(xml.data(), xml.size());
  const pugi::xml_node root = document.document_element();
  const bool is_encoded = std::string_view(root.child_value("EncodingType")) == "url";
  const auto key_of = [&](std::string text) {
    if (!is_encoded) return text;
    std::ranges::replace(text, '+', ' ');
    return Decode(text);
  };
  Page page;
  for (const pugi::xml_node object : root.children("Contents"))
    page.entries.push_back(
        {key_of(object.child_value("Key")), object.child("Size").text().as_llong()});
  for (const pugi::xml_node folder : root.children("CommonPrefixes"))
    page.entries.push_back({key_of(folder.child_value("Prefix"))});
  if (!root.child("IsTruncated").text().as_bool()) return page;
  page.next = root.child_value("NextContinuationToken");
  if (page.next.empty()) {
    throw Error(Reason::kStorageFailed,
                "the store cut a listing short and gave no way to go on; it must have "
                "ListObjectsV2");
  }
  return page;
}

void ListEntries(Client& client, const std::string& prefix,
                 const std::function<void(const Entry&)>& take) {
  Request request{.action = "list",
                  .method = "GET",
                  .query = {{"list-type", "2"},
                            {"prefix", prefix},
                            {"delimiter", "/"},
                            {"encoding-type", "url"}},
                  .document = "ListBucketResult",
                  .longest_reply = kLongestPage};
  while (true) {
    const Page page = ParsePage(client.Send(request).body);
    for (const Entry& entry : page.entries) {
      // Consoles make an empty object to stand for a folder.
      if (entry.key.starts_with(prefix) && entry.key != prefix) take(entry);
    }
    if (page.next.empty()) return;
    if (std::exchange(request.query["continuation-token"], page.next) == page.next) {
      throw Error(Reason::kStorageFailed,
                  "cannot list {}: the store sends the same page again; check any proxy before it",
                  client.Display(prefix));
    }
  }
}

HttpReply Head(Client& client, const std::string& key) {
  return client.Send(
      {.action = "read", .method = "HEAD", .key = key, .tolerated = {301, 400, 403, 404}});
}

bool IsListed(Client& client, const std::string& key) {
  bool found = false;
  ListEntries(client, key.substr(0, key.size() - 1),
              [&](const Entry& entry) { found |= entry.key == key; });
  return found;
}

}  // namespace headroom::s3
