#include "engine/storage/s3/append_log.h"

#include "engine/base/error.h"
#include "engine/storage/s3/listing.h"
#include "engine/storage/s3/pieces.h"

namespace headroom::s3 {
namespace {

constexpr Bytes kFullPiece = 128 * kKiB;

}  // namespace

AppendLog::~AppendLog() {
  for (const auto& [key, tail] : tails_) {
    if (!tail.is_stored && lease_.IsSafe()) client_.SendCleanup(RequestFor(tail));
  }
}

void AppendLog::Append(const std::string& key, std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (!tails_.contains(key)) tails_[key] = {key, LastPieceOf(client_, key) + 1};
  Tail& tail = tails_[key];
  tail.text += bytes;
  tail.is_stored = false;
  if (std::ssize(tail.text) >= kFullPiece) Store(tail);
}

void AppendLog::Flush() {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, tail] : tails_) Store(tail);
}

void AppendLog::Remove(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  tails_.erase(key);
  for (std::vector<std::string> left = PiecesOf(client_, key); !left.empty(); left.pop_back()) {
    client_.Send(lease_.Guard({.action = "remove", .method = "DELETE", .key = left.back()}));
  }
}

Request AppendLog::RequestFor(const Tail& tail) const {
  return {.action = "write",
          .method = "PUT",
          .key = PieceKey(tail.key, tail.number),
          .headers = client_.settings().new_object_headers,
          .body = tail.text};
}

void AppendLog::Store(Tail& tail) {
  while (!tail.is_stored) {
    size_t stored = tail.text.size();
    try {
      client_.Send(lease_.Guard(RequestFor(tail)));
    } catch (const Forbidden&) {
      // The piece stays as an earlier write left it, even one whose reply was lost.
      const HttpReply piece = Head(client_, PieceKey(tail.key, tail.number));
      const auto size = ParseInteger(ValueOf(piece.headers, "content-length"));
      if (piece.status != 200 || !size || *size > std::ssize(tail.text)) throw;
      stored = *size;
      may_replace_ = false;
    }
    tail.is_stored = stored == tail.text.size();
    if (may_replace_ && std::ssize(tail.text) < kFullPiece) return;
    tail.text.erase(0, stored);
    ++tail.number;
  }
}

}  // namespace headroom::s3
