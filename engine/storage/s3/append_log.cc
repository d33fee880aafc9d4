#include "engine/storage/s3/append_log.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/storage/s3/listing.h"

namespace headroom::s3 {
namespace {

constexpr std::string_view kInfix = ".appended-";
constexpr size_t kDigits = 8;
constexpr Bytes kFullPiece = 128 * kKiB;

int64_t NumberOf(std::string_view piece) {
  return ParseInteger(piece.substr(piece.size() - kDigits)).value_or(0);
}

}  // namespace

AppendLog::~AppendLog() {
  for (const auto& [key, tail] : tails_) {
    if (!tail.is_stored && lease_.IsSafe()) client_.SendCleanup(RequestFor(tail));
  }
}

void AppendLog::Append(const std::string& key, std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (!tails_.contains(key)) {
    const std::vector<std::string> earlier = PiecesOf(client_, key);
    tails_[key] = {key, earlier.empty() ? 1 : NumberOf(earlier.back()) + 1};
  }
  Tail& tail = tails_[key];
  tail.text += bytes;
  tail.is_stored = false;
  if (std::ssize(tail.text) < kFullPiece) return;
  Store(tail);
  tail = {key, tail.number + 1};
}

void AppendLog::Flush() {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, tail] : tails_) Store(tail);
}

void AppendLog::Remove(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  tails_.erase(key);
  for (std::vector<std::string> left = PiecesOf(client_, key); !left.empty(); left.pop_back()) {
    client_.Send(lease_.Guard(
        {.action = "remove", .method = "DELETE", .key = left.back(), .tolerated = {404}}));
  }
}

std::vector<std::string> AppendLog::PiecesOf(Client& client, const std::string& key) {
  std::vector<std::string> pieces;
  ListEntries(client, key + std::string(kInfix), [&](const Entry& entry) {
    if (WholeOf(entry.key) == key) pieces.push_back(entry.key);
  });
  std::ranges::sort(pieces);
  return pieces;
}

std::string_view AppendLog::WholeOf(std::string_view name) {
  const size_t infix = name.rfind(kInfix);
  const bool is_piece = infix != std::string_view::npos &&
                        name.size() == infix + kInfix.size() + kDigits && NumberOf(name) > 0;
  return is_piece ? name.substr(0, infix) : name;
}

Request AppendLog::RequestFor(const Tail& tail) const {
  return {.action = "write",
          .method = "PUT",
          .key = fmt::format("{}{}{:0{}}", tail.key, kInfix, tail.number, kDigits),
          .headers = client_.settings().new_object_headers,
          .body = tail.text};
}

void AppendLog::Store(Tail& tail) {
  if (tail.is_stored) return;
  client_.Send(lease_.Guard(RequestFor(tail)));
  tail.is_stored = true;
}

}  // namespace headroom::s3
