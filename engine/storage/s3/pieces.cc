#include "engine/storage/s3/pieces.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/storage/s3/listing.h"

namespace headroom::s3 {
namespace {

constexpr std::string_view kInfix = ".appended-";
constexpr size_t kDigits = 8;

int64_t NumberOf(std::string_view piece) {
  return ParseInteger(piece.substr(piece.size() - kDigits)).value_or(0);
}

}  // namespace

std::string PieceKey(const std::string& key, int64_t number) {
  return number == 0 ? key : fmt::format("{}{}{:0{}}", key, kInfix, number, kDigits);
}

std::vector<std::string> PiecesOf(Client& client, const std::string& key) {
  std::vector<std::string> pieces;
  ListEntries(client, key + std::string(kInfix), [&](const Entry& entry) {
    if (WholeOf(entry.key) == key) pieces.push_back(entry.key);
  });
  std::ranges::sort(pieces);
  return pieces;
}

int64_t LastPieceOf(Client& client, const std::string& key) {
  const std::vector<std::string> pieces = PiecesOf(client, key);
  return pieces.empty() ? 0 : NumberOf(pieces.back());
}

std::string_view WholeOf(std::string_view name) {
  const size_t infix = name.rfind(kInfix);
  const bool is_piece = infix != std::string_view::npos &&
                        name.size() == infix + kInfix.size() + kDigits && NumberOf(name) > 0;
  return is_piece ? name.substr(0, infix) : name;
}

}  // namespace headroom::s3
