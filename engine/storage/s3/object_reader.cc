#include "engine/storage/s3/object_reader.h"

#include <re2/re2.h>

#include "engine/base/error.h"
#include "engine/sizing/costs.h"

namespace headroom::s3 {
namespace {

class ObjectReader final : public Source {
 public:
  ObjectReader(std::shared_ptr<Client> client, std::vector<std::string> keys)
      : client_(std::move(client)), keys_(std::move(keys)) {}

  size_t Read(std::span<char> out) override {
    while (unread_.empty()) {
      std::string().swap(range_);  // So that two ranges are never held.
      if (current_ == keys_.size()) return 0;
      FetchRange(keys_[current_]);
    }
    const size_t size = unread_.copy(out.data(), out.size());
    unread_.remove_prefix(size);
    return size;
  }

 private:
  void FetchRange(const std::string& key) {
    HttpReply reply = client_->Send(
        {.action = "read",
         .method = "GET",
         .key = key,
         .headers = {{"range", fmt::format("bytes={}-{}", offset_, offset_ + kS3RangeBytes - 1)}},
         .longest_reply = kS3RangeBytes,
         .tolerated = {416}});
    if (reply.status == 416) reply.body.clear();  // An empty object has no range.
    const std::string version = ValueOf(reply.headers, "etag");
    if (offset_ == 0) version_ = version;
    if (version != version_) {
      throw Error(Reason::kSourceChanged, "{} was replaced while it was being read",
                  client_->Display(key));
    }

    static const RE2 kRange(R"(bytes (\d+)-\d+/(\d+))");
    Bytes start = 0;
    Bytes size = std::ssize(reply.body);
    const bool is_sound =
        reply.status != 206 ||
        (RE2::FullMatch(ValueOf(reply.headers, "content-range"), kRange, &start, &size) &&
         (!reply.body.empty() || size == 0));
    if (!is_sound || start != offset_) {
      throw Error(Reason::kStorageFailed,
                  "cannot read {}: the answer is not the range that was asked for; check any proxy "
                  "before the store",
                  client_->Display(key));
    }
    range_ = std::move(reply.body);
    unread_ = range_;
    offset_ += std::ssize(range_);
    if (offset_ < size) return;
    ++current_;
    offset_ = 0;
  }

  std::shared_ptr<Client> client_;
  std::vector<std::string> keys_;
  size_t current_ = 0;
  Bytes offset_ = 0;     // The offset of the next range.
  std::string version_;  // The ETag of the first range.
  std::string range_;
  std::string_view unread_;
};

}  // namespace

std::unique_ptr<Source> ReadObjects(std::shared_ptr<Client> client, std::vector<std::string> keys) {
  return std::make_unique<ObjectReader>(std::move(client), std::move(keys));
}

}  // namespace headroom::s3
