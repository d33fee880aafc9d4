#include "engine/binlog/segment.h"

#include <stdexcept>

#include "engine/dumpfile/file_entries.h"
#include "engine/storage/checksum.h"

namespace headroom::binlog {
namespace {

constexpr int kArchiveVersion = 1;
constexpr size_t kNumberDigits = 12;

Segment SegmentIn(const Json& json) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  const Numbering numbering = ParseEnum<Numbering>(text(json.at("numbering"))).value();
  const auto position = [&](const Json& value) {
    return Position::Parse(numbering, text(value)).value();
  };
  const auto time = [&](const char* key) { return ParseInstant(text(json.at(key))).value(); };
  Segment segment{
      .number = json.at("number"),
      .chain = json.at("chain"),
      .gap = json.at("gap"),
      .began = time("began"),
      .from = position(json.at("from")),
      .to = position(json.at("to")),
      .since = time("since"),
      .latest = time("latest"),
      .through = time("through"),
      .read_at = time("readAt"),
      .transactions = json.at("transactions"),
      .start_offset = json.at("startOffset"),
      .end = {json.at("server"), json.at("binlogFile"), json.at("endOffset"), time("fileTime")}};
  if (json.contains("obstacle"))
    segment.obstacle = {json.at("obstacle").at("what"), position(json.at("obstacle").at("after"))};
  if (json.contains("data")) segment.data = StoredFileIn(json.at("data"));
  if (segment.chain < 1 || segment.chain > segment.number) throw std::out_of_range("chain");
  if (segment.transactions > 0 && segment.data.name.empty()) throw std::out_of_range("data");
  return segment;
}

}  // namespace

std::string DescriptionName(int64_t number) { return fmt::format("{:012}.json", number); }

std::optional<int64_t> NumberIn(std::string_view name) {
  if (name.find_first_not_of("0123456789") != kNumberDigits) return std::nullopt;
  if (name.substr(kNumberDigits) != ".json" && !Contains(name, ".binlog.zst")) return std::nullopt;
  return ParseInteger(name.substr(0, kNumberDigits));
}

std::string DescriptionText(const Segment& segment) {
  Json json = {{"formatVersion", kArchiveVersion},
               {"number", segment.number},
               {"chain", segment.chain},
               {"gap", segment.gap},
               {"began", FormatInstant(segment.began)},
               {"numbering", NameOf(segment.to.numbering())},
               {"from", segment.from.Text()},
               {"to", segment.to.Text()},
               {"since", FormatInstant(segment.since)},
               {"latest", FormatInstant(segment.latest)},
               {"through", FormatInstant(segment.through)},
               {"readAt", FormatInstant(segment.read_at)},
               {"transactions", segment.transactions},
               {"server", segment.end.server},
               {"binlogFile", segment.end.file},
               {"fileTime", FormatInstant(segment.end.file_time)},
               {"startOffset", segment.start_offset},
               {"endOffset", segment.end.offset}};
  if (const auto& obstacle = segment.obstacle)
    json["obstacle"] = {{"what", obstacle->what}, {"after", obstacle->after.Text()}};
  if (!segment.data.name.empty()) json["data"] = ToJson(segment.data);
  json["checksum"] = Checksum::Of(Serialize(json));
  return Serialize(json) + "\n";
}

Segment ParseDescription(std::string_view text, std::string_view file) try {
  Json json = Json::parse(text, [](int depth, Json::parse_event_t, Json&) { return depth < 4; });
  if (json.at("formatVersion") != kArchiveVersion) {
    throw Error(Reason::kUnsupportedDump,
                "{} is of a later format than this release reads; upgrade Headroom", file);
  }
  const Json stated = json.at("checksum");
  json.erase("checksum");
  if (stated != Checksum::Of(Serialize(json))) throw std::out_of_range("checksum");
  return SegmentIn(json);
} catch (const Error&) {
  throw;
} catch (const std::exception&) {
  throw Error(Reason::kDumpDamaged, "{} in the archive is damaged; restore it from another copy",
              file);
}

}  // namespace headroom::binlog
