#include "engine/storage/s3/uploads.h"

#include <pugixml.hpp>

namespace headroom::s3 {

Request BeginRequest(const std::string& key, Values headers) {
  return {.action = "write",
          .method = "POST",
          .key = key,
          .query = {{"uploads", ""}},
          .headers = std::move(headers),
          .document = "InitiateMultipartUploadResult"};
}

std::string UploadIdIn(const HttpReply& reply) {
  pugi::xml_document xml;
  xml.load_buffer(reply.body.data(), reply.body.size());
  return xml.document_element().child_value("UploadId");
}

Request AbortRequest(const std::string& key, const std::string& upload_id) {
  return {.action = "abort an upload of",
          .method = "DELETE",
          .key = key,
          .query = {{"uploadId", upload_id}}};
}

std::vector<Upload> ListUploads(Client& client, const std::string& key) {
  const HttpReply reply = client.Send({.action = "list the uploads of",
                                       .method = "GET",
                                       .query = {{"uploads", ""}, {"prefix", key}},
                                       .document = "ListMultipartUploadsResult",
                                       .longest_reply = kMiB});
  const auto now = reply.TimeIn("date");
  pugi::xml_document xml;
  xml.load_buffer(reply.body.data(), reply.body.size());
  std::vector<Upload> uploads;
  for (const pugi::xml_node upload : xml.document_element().children("Upload")) {
    if (upload.child_value("Key") != key) continue;
    const auto begun = ParseTime(upload.child_value("Initiated"));
    uploads.push_back(
        {upload.child_value("UploadId"), std::chrono::seconds(now && begun ? *now - *begun : 0)});
  }
  return uploads;
}

}  // namespace headroom::s3
