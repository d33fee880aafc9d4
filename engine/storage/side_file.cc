#include "engine/storage/side_file.h"

#include "engine/storage/s3/client/client.h"
#include "engine/storage/s3/url.h"
#include "engine/storage/storage.h"

namespace headroom {

void PutSideFile(const std::string& location, const std::string& name, std::string_view content,
                 const std::stop_token& stop) {
  if (!s3::IsUrl(location)) {
    const auto folder = OpenStorage(location, stop);
    WriteWholeFile(*folder, name, content);
    return folder->Sync();
  }
  const s3::Url url = s3::ParseUrl(location);
  s3::Client client(url, stop);
  client.Send({.action = "write",
               .method = "PUT",
               .key = s3::PrefixOf(url) + name,
               .headers = client.settings().new_object_headers,
               .body = content});
}

}  // namespace headroom
