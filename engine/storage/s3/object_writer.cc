#include "engine/storage/s3/object_writer.h"

#include <spdlog/spdlog.h>

#include <pugixml.hpp>
#include <sstream>

#include "engine/base/error.h"
#include "engine/sizing/costs.h"
#include "engine/storage/checksum.h"
#include "engine/storage/s3/listing.h"
#include "engine/storage/s3/uploads.h"

namespace headroom::s3 {
namespace {

// It tells one content from another: by a checksum, or by a random token for an upload in parts.
constexpr const char* kWriterHeader = "x-amz-meta-headroom-writer";

class ObjectWriter final : public Sink {
 public:
  ObjectWriter(Client& client, Lease& lease, std::string key, std::string marker_key,
               Values headers)
      : client_(client),
        lease_(lease),
        key_(std::move(key)),
        marker_key_(std::move(marker_key)),
        headers_(std::move(headers)) {
    part_.reserve(kS3PartBytes);
  }

  ~ObjectWriter() override {
    // If the abort is refused, the marker stays for the next attempt.
    if (upload_.empty() || !client_.SendCleanup(AbortRequest(key_, upload_))) return;
    if (!may_have_twin_ && lease_.IsSafe())
      client_.SendCleanup({.method = "DELETE", .key = marker_key_});
  }

  void Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (std::ssize(part_) == kS3PartBytes) SendPart();
      const std::string_view piece = bytes.substr(0, kS3PartBytes - part_.size());
      part_ += piece;
      bytes.remove_prefix(piece.size());
    }
  }

  void Finish() override {
    if (upload_.empty()) {
      headers_[kWriterHeader] = Checksum::Of(part_);
      Publish({.method = "PUT", .key = key_, .headers = headers_, .body = part_});
      return;
    }
    SendPart();
    Complete();
    upload_.clear();
    if (may_have_twin_) AbortUploads(client_, lease_, key_);
    ChangeMarker({.method = "DELETE"});
  }

 private:
  HttpReply Send(Request request) {
    request.action = "write";
    return client_.Send(lease_.Guard(std::move(request)));
  }

  void ChangeMarker(Request request) {
    request.key = marker_key_;
    try {
      Send(std::move(request));
    } catch (const Forbidden& error) {
      spdlog::debug("{}", error.what());
    }
  }

  bool IsPublished() {
    return ValueOf(Head(client_, key_).headers, kWriterHeader) == headers_[kWriterHeader];
  }

  // An earlier try may have got through, and only its reply was lost. Then its upload is gone, and
  // a bucket that forbids overwriting refuses the next try.
  void Publish(Request request) {
    try {
      if (Send(std::move(request)).status == 404 && !IsPublished()) ThrowUploadGone();
    } catch (const Forbidden&) {
      if (!IsPublished()) throw;
    }
  }

  void Begin() {
    ChangeMarker({.method = "PUT", .headers = client_.settings().new_object_headers});
    headers_[kWriterHeader] = RandomToken();
    const HttpReply reply = Send(BeginRequest(key_, headers_));
    may_have_twin_ = reply.sends > 1;
    upload_ = UploadIdIn(reply);
    if (upload_.empty()) ThrowUploadGone();
  }

  void SendPart() {
    if (upload_.empty()) Begin();
    const HttpReply reply =
        Send({.method = "PUT",
              .key = key_,
              .query = {{"uploadId", upload_}, {"partNumber", std::to_string(tags_.size() + 1)}},
              .body = part_,
              .tolerated = {404}});
    if (reply.status == 404) ThrowUploadGone();
    tags_.push_back(ValueOf(reply.headers, "etag"));
    part_.clear();
  }

  void Complete() {
    pugi::xml_document xml;
    pugi::xml_node list = xml.append_child("CompleteMultipartUpload");
    for (size_t i = 0; i < tags_.size(); ++i) {
      pugi::xml_node part = list.append_child("Part");
      part.append_child("PartNumber").text() = i + 1;
      part.append_child("ETag").text() = tags_[i].c_str();
    }
    std::ostringstream text;
    xml.save(text, "", pugi::format_raw);
    Publish({.method = "POST",
             .key = key_,
             .query = {{"uploadId", upload_}},
             .body = text.view(),
             .document = "CompleteMultipartUploadResult",
             .tolerated = {404}});
  }

  [[noreturn]] void ThrowUploadGone() const {
    throw Error(Reason::kTransientError,
                "cannot write {}: the store has lost its upload, or something has aborted it",
                client_.Display(key_));
  }

  Client& client_;
  Lease& lease_;
  std::string key_;
  std::string marker_key_;
  Values headers_;
  std::string part_;
  std::string upload_;          // The upload's ID, while it is open.
  bool may_have_twin_ = false;  // A try whose reply was lost may have opened another.
  std::vector<std::string> tags_;
};

}  // namespace

std::unique_ptr<Sink> WriteObject(Client& client, Lease& lease, std::string key,
                                  std::string marker_key, Values headers) {
  return std::make_unique<ObjectWriter>(client, lease, std::move(key), std::move(marker_key),
                                        std::move(headers));
}

void AbortUploads(Client& client, Lease& lease, const std::string& key) {
  try {
    for (const Upload& upload : ListUploads(client, key))
      client.Send(lease.Guard(AbortRequest(key, upload.id)));
  } catch (const Error& error) {
    if (error.reason() != Reason::kStorageFailed) throw;
    spdlog::warn(
        "An unfinished upload of {} may be left. Allow s3:ListBucketMultipartUploads and "
        "s3:AbortMultipartUpload, or give the bucket a rule that aborts old uploads.",
        client.Display(key));
  }
}

}  // namespace headroom::s3
