#include "engine/binlog/events/position.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <span>
#include <vector>

#include "engine/binlog/events/bytes.h"

namespace headroom::binlog {
namespace {

// A file's number goes above the offset in it, so that later is always greater.
constexpr unsigned kOffsetBits = 40;
constexpr uint64_t kLastOffset = (uint64_t{1} << kOffsetBits) - 1;
constexpr uint64_t kLastFile = (uint64_t{1} << (63 - kOffsetBits)) - 1;
constexpr uint64_t kLastGtid = uint64_t{1} << 63U;

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    parts.push_back(Trim(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

template <typename... Parts>
bool Matches(std::string_view text, const RE2& pattern, Parts*... parts) {
  return RE2::FullMatch({text.data(), text.size()}, pattern, parts...);
}

}  // namespace

std::optional<TransactionId> TransactionId::Parse(Numbering numbering, std::string_view text) {
  static const RE2 kMysql(R"(([0-9a-f-]{36}(?::[a-z_]\w*)?):(\d+))");
  static const RE2 kMariadb(R"((\d+)-(\d+)-(\d+))");
  static const RE2 kFile(R"((.+)\.(\d+):(\d+))");
  TransactionId id{numbering};
  uint64_t file = 0;
  switch (numbering) {
    case Numbering::kMysqlGtids:
      if (Matches(ToLower(text), kMysql, &id.source, &id.number)) return id;
      break;
    case Numbering::kMariadbGtids:
      if (Matches(text, kMariadb, &id.source, &id.server_id, &id.number)) return id;
      break;
    case Numbering::kFiles:
      if (!Matches(text, kFile, &id.source, &file, &id.number) || file > kLastFile ||
          id.number > kLastOffset)
        break;
      id.number |= file << kOffsetBits;
      return id;
  }
  return std::nullopt;
}

TransactionId TransactionId::InFile(std::string_view file, uint64_t end) {
  if (const auto id = Parse(Numbering::kFiles, fmt::format("{}:{}", file, end))) return *id;
  throw Error(Reason::kUnsupportedServer, "the binary log's file {} has no usable number",
              Abbreviate(file, 100));
}

std::string TransactionId::Text() const {
  if (numbering == Numbering::kMysqlGtids) return fmt::format("{}:{}", source, number);
  if (numbering == Numbering::kMariadbGtids)
    return fmt::format("{}-{}-{}", source, server_id, number);
  return fmt::format("{}.{:06}:{}", source, number >> kOffsetBits, number & kLastOffset);
}

std::optional<Position> Position::Parse(Numbering numbering, std::string_view text) {
  static const RE2 kRange(R"((\d+)-(\d+))");
  Position position(numbering);
  for (const std::string_view item : Split(text, ',')) {
    if (numbering != Numbering::kMysqlGtids) {
      const auto id = TransactionId::Parse(numbering, item);
      if (!id) return std::nullopt;
      position.Add(*id);
      continue;
    }
    const std::vector<std::string_view> parts = Split(item, ':');
    if (parts.size() < 2) return std::nullopt;
    std::string source = ToLower(parts[0]);
    for (const std::string_view part : std::span(parts).subspan(1)) {
      uint64_t first = 0;
      uint64_t last = 0;
      if (const auto number = ParseInteger(part)) {
        first = last = *number;
      } else if (!Matches(part, kRange, &first, &last)) {
        source = ToLower(fmt::format("{}:{}", parts[0], part));
        continue;
      }
      if (first > last || last >= kLastGtid) return std::nullopt;
      position.AddRange(source, first, last);
    }
  }
  return position;
}

Position Position::Listed(const Event& event) {
  ByteReader reader(event.body);
  if (event.type == Type::kGtidList) {
    Position position(Numbering::kMariadbGtids);
    for (uint64_t left = reader.Fixed(4) & 0x0FFF'FFFFU; left > 0; --left) {
      TransactionId id{Numbering::kMariadbGtids, std::to_string(reader.Fixed(4))};
      id.server_id = reader.Fixed(4);
      id.number = reader.Fixed(8);
      position.Add(id);
    }
    return position;
  }
  // With tags, the count has a byte on either side that says so.
  Position position;
  uint64_t left = reader.Fixed(8);
  const bool has_tags = left >> 56U == 1;
  if (has_tags) left = left << 8U >> 16U;
  for (; left > 0; --left) {
    const std::string_view uuid = reader.Take(16);
    const std::string source = SourceOf(uuid, has_tags ? reader.Take(reader.Fixed(1) / 2) : "");
    for (uint64_t ranges = reader.Fixed(8); ranges > 0; --ranges) {
      const uint64_t first = reader.Fixed(8);
      const uint64_t after = reader.Fixed(8);
      if (first >= after || after > kLastGtid) ThrowMalformed("a range of GTIDs is empty");
      position.AddRange(source, first, after - 1);
    }
  }
  return position;
}

void Position::Add(const TransactionId& id) {
  if (numbering_ == Numbering::kMysqlGtids) return AddRange(id.source, id.number, id.number);
  Ranges& ranges = sources_[id.source];
  uint64_t& last = ranges.lasts[0];
  if (id.number < last) return;
  last = id.number;
  ranges.server_id = id.server_id;
}

void Position::AddRange(const std::string& source, uint64_t first, uint64_t last) {
  std::map<uint64_t, uint64_t>& lasts = sources_[source].lasts;
  auto range = lasts.upper_bound(first);
  if (range != lasts.begin() && std::prev(range)->second + 1 >= first) {
    --range;
  } else {
    range = lasts.emplace_hint(range, first, last);
  }
  range->second = std::max(range->second, last);
  for (auto next = std::next(range); next != lasts.end() && next->first <= range->second + 1;
       next = lasts.erase(next))
    range->second = std::max(range->second, next->second);
}

bool Position::Has(uint64_t first, const TransactionId& last) const {
  const auto source = sources_.find(last.source);
  if (source == sources_.end() || Contradicts(last)) return false;
  const auto after = source->second.lasts.upper_bound(first);
  return after != source->second.lasts.begin() && std::prev(after)->second >= last.number;
}

bool Position::Contains(const TransactionId& id) const { return Has(id.number, id); }

bool Position::Covers(const Position& other) const {
  if (numbering_ != other.numbering_) return false;
  for (const auto& [source, ranges] : other.sources_) {
    for (const auto& [first, last] : ranges.lasts) {
      if (!Has(first, {numbering_, source, last, ranges.server_id})) return false;
    }
  }
  return true;
}

bool Position::Contradicts(const TransactionId& id) const {
  const auto source = sources_.find(id.source);
  return source != sources_.end() && source->second.server_id != id.server_id &&
         source->second.lasts.rbegin()->second == id.number;
}

Position Position::Of(const std::string& source) const {
  Position part(numbering_);
  if (const auto found = sources_.find(source); found != sources_.end())
    part.sources_.insert(*found);
  return part;
}

std::string Position::Text() const {
  std::vector<std::string> items;
  for (const auto& [source, ranges] : sources_) {
    if (numbering_ != Numbering::kMysqlGtids) {
      items.push_back(
          TransactionId{numbering_, source, ranges.lasts.at(0), ranges.server_id}.Text());
      continue;
    }
    std::string& item = items.emplace_back(source);
    for (const auto& [first, last] : ranges.lasts)
      item += first == last ? fmt::format(":{}", first) : fmt::format(":{}-{}", first, last);
  }
  return fmt::to_string(fmt::join(items, ","));
}

std::string SourceOf(std::string_view uuid, std::string_view tag) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (size_t i = 0; i < uuid.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid[i]);
    text += kDigits[byte >> 4U];
    text += kDigits[byte & 15U];
  }
  return tag.empty() ? text : text.append(":").append(tag);
}

}  // namespace headroom::binlog
