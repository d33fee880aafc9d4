#include "engine/extract/spread/share.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "engine/extract/spread/folder.h"
#include "engine/extract/writer/span_entries.h"
#include "engine/sql/syntax/tokens.h"
#include "engine/storage/age/encodings.h"

namespace headroom {
namespace {

constexpr int kShareVersion = 2;
constexpr int kDeepestShare = 8;

constexpr std::array kColumnFlags = {
    &Column::nullable,       &Column::converted,      &Column::large,
    &Column::orderable,      &Column::integer,        &Column::enumeration,
    &Column::bits,           &Column::vector,         &Column::unique,
    &Column::auto_increment, &Column::warns_on_empty, &Column::has_empty_element};

Json ColumnsEntry(const std::vector<Column>& columns) {
  Json entry = Json::array();
  for (const Column& column : columns) {
    unsigned flags = 0;
    for (size_t i = 0; i < kColumnFlags.size(); ++i)
      flags |= static_cast<unsigned>(column.*kColumnFlags.at(i)) << i;
    entry.push_back(Json::array(
        {column.name, column.charset, column.max_bytes, column.members, column.kind, flags}));
  }
  return entry;
}

std::vector<Column> ColumnsIn(const Json& entry) {
  std::vector<Column> columns;
  columns.reserve(entry.size());
  for (const Json& json : entry) {
    Column& column =
        columns.emplace_back(Column{json.at(0), json.at(1), json.at(2), json.at(3), json.at(4)});
    for (size_t i = 0; i < kColumnFlags.size(); ++i)
      column.*kColumnFlags.at(i) = (json.at(5).get<unsigned>() >> i & 1U) != 0;
    // It goes into SQL unquoted.
    static const RE2 kCharset("[a-z0-9]*");
    if (!RE2::FullMatch(column.charset, kCharset))
      throw Error(Reason::kDumpDamaged, "a column has no valid character set");
  }
  return columns;
}

// A condition may spell out a row's value. So a share has only its place among those of the
// request.
std::vector<std::string> LiteralsOf(const std::vector<RowRule>& rules) {
  std::vector<std::string> literals;
  for (const RowRule& rule : rules) {
    for (const Token& token : Tokenize(rule.condition)) {
      if (token.kind == Token::Kind::kString || token.kind == Token::Kind::kWord)
        literals.push_back(token.text);
    }
  }
  return literals;
}

Json ConditionEntry(const std::string& where, const std::vector<std::string>& literals) {
  Json parts = Json::array();
  std::string text;
  for (const Token& token : Tokenize(where)) {
    text += token.space;
    if (const auto literal = std::ranges::find(literals, token.text); literal != literals.end()) {
      parts.insert(parts.end(), {std::exchange(text, ""), literal - literals.begin()});
    } else {
      text += token.text;
    }
  }
  parts.push_back(text);
  return parts;
}

// `units` are all of one table.
Json TableEntry(const TableWork& work, std::span<const DumpUnit> units, bool reports_done,
                const std::vector<std::string>& literals) {
  const Table& table = work.tables[units.front().table];
  Json entry = {{"database", table.name.database},
                {"table", table.name.table},
                {"incarnation", table.incarnation},
                {"rows", table.estimated_rows},
                {"bytes", table.estimated_bytes},
                {"columns", ColumnsEntry(table.columns)},
                {"key", ColumnsEntry(table.key)},
                {"keyIndex", table.key_index},
                {"partitions", table.partitions},
                {"transactional", table.transactional},
                {"chunks", work.progress[units.front().table].chunks},
                {"counts", reports_done},
                {"spans", Json::array()}};
  if (table.with_history) entry["history"] = true;
  for (const auto& [column, member, text] : table.exact_literals)
    entry["literals"].push_back(Json::array({column, member, text}));
  if (!table.where.empty())
    entry["where"] = Json::array({ConditionEntry(table.where, literals), table.where_cost});
  for (const auto& [kind, length, unique, charset, constant] : table.masks)
    entry["masks"].push_back(Json::array({kind, length, unique, charset, age::ToBase64(constant)}));
  if (!units.front().span) return entry;
  double bytes = 0;
  for (const DumpUnit& unit : units) {
    entry["spans"].push_back(ToJson(unit.span.value_or(Span())));
    bytes += static_cast<double>(unit.bytes);
  }
  const double part = bytes / static_cast<double>(EstimateBytes(table) + 1);
  entry["rows"] = static_cast<int64_t>(part * static_cast<double>(table.estimated_rows));
  entry["bytes"] = static_cast<Bytes>(bytes);
  return entry;
}

void AddTable(const Json& entry, const std::vector<std::string>& literals, Share& share) {
  Table& table =
      share.tables.emplace_back(Table{.name = {entry.at("database"), entry.at("table")},
                                      .transactional = entry.value("transactional", true),
                                      .with_history = entry.value("history", false),
                                      .incarnation = entry.at("incarnation"),
                                      .estimated_rows = entry.at("rows"),
                                      .estimated_bytes = entry.at("bytes"),
                                      .columns = ColumnsIn(entry.at("columns")),
                                      .key = ColumnsIn(entry.at("key")),
                                      .key_index = entry.at("keyIndex"),
                                      .partitions = entry.at("partitions")});
  for (const Json& literal : entry.value("literals", Json::array()))
    table.exact_literals.push_back({literal.at(0), literal.at(1), literal.at(2)});
  if (entry.contains("where")) {
    for (const Json& part : entry.at("where").at(0))
      table.where += part.is_string() ? part.get<std::string>() : literals.at(part);
    table.where_cost = entry.at("where").at(1);
  }
  for (const Json& mask : entry.value("masks", Json::array())) {
    table.masks.push_back({mask.at(0), mask.at(1), mask.at(2), mask.at(3),
                           age::FromBase64(mask.at(4).get<std::string>()).value_or("")});
  }
  TableProgress& progress =
      share.progress.emplace_back(TableProgress{.begun = !entry.at("spans").empty(),
                                                .chunks = entry.at("chunks"),
                                                .reports_done = entry.at("counts")});
  for (const Json& span : entry.at("spans")) progress.pending.push_back(SpanIn(span, table));
}

Tracker::Advance EarlierWork(const TableWork& work) {
  Tracker::Advance earlier;
  for (size_t i = 0; i < work.tables.size(); ++i) {
    const Bytes left = BytesLeft(work, i);
    earlier.work += std::max<Bytes>(0, EstimateBytes(work.tables[i]) - left);
    earlier.tables += left == 0 ? 1 : 0;
    earlier.rows += work.dumped[i].Rows();
    earlier.bytes += work.dumped[i].DataBytes();
  }
  return earlier;
}

Json HeadEntry(const ShareHead& head, const Tracker::Advance& earlier, const Shard& shard) {
  const auto part = [&](int64_t all) {
    return all / shard.count + (shard.index < all % shard.count ? 1 : 0);
  };
  return {{"version", kShareVersion},
          {"startedAt", head.journal.started_at},
          {"timestamp", head.journal.timestamp},
          {"server", head.server},
          {"leastBatch", head.least_batch},
          {"earlier",
           {part(earlier.work), part(earlier.tables), part(earlier.rows), part(earlier.bytes)}}};
}

Share ParseShare(std::string_view text, const std::vector<std::string>& literals) {
  const auto take_line = [&] {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
  };
  const auto take_json = [&] {
    return Json::parse(take_line(), [](int depth, Json::parse_event_t, Json&) {
      if (depth > kDeepestShare) throw Error(Reason::kDumpDamaged, "it is nested too deeply");
      return true;
    });
  };
  // A span that was lost or changed here would be missing from a dump that looks complete.
  if (const std::string_view checksum = take_line(); checksum != Checksum::Of(text))
    throw Error(Reason::kDumpDamaged, "it does not match its checksum");
  const Json head = take_json();
  if (head.at("version") != kShareVersion)
    throw Error(Reason::kDumpDamaged, "another release of Headroom wrote it");
  const Json& earlier = head.at("earlier");
  Share share{
      {{head.at("startedAt"), head.at("timestamp")}, head.at("server"), head.at("leastBatch")},
      {earlier.at(0), earlier.at(1), earlier.at(2), earlier.at(3)}};
  if (!RE2::FullMatch(share.head.journal.timestamp, R"(\d{0,19})"))
    throw Error(Reason::kDumpDamaged, "it has no valid timestamp");
  while (!text.empty()) AddTable(take_json(), literals, share);
  return share;
}

}  // namespace

void WriteShares(Storage& storage, const ShareHead& head, const TableWork& work,
                 const std::vector<std::vector<DumpUnit>>& shares,
                 const std::vector<RowRule>& where) {
  const std::vector<std::string> literals = LiteralsOf(where);
  const Tracker::Advance earlier = EarlierWork(work);
  std::vector<bool> counted(work.tables.size());
  for (Shard shard{0, static_cast<int>(shares.size())}; shard.index < shard.count; ++shard.index) {
    std::string text = Serialize(HeadEntry(head, earlier, shard)) + "\n";
    const std::vector<DumpUnit>& units = shares[shard.index];
    for (auto first = units.begin(); first != units.end();) {
      const auto last = std::ranges::upper_bound(units, first->table, {}, &DumpUnit::table);
      text += Serialize(TableEntry(work, {first, last}, !counted[first->table], literals)) + "\n";
      counted[first->table] = true;
      first = last;
    }
    const auto sink = storage.Create(ShardFileName(shard, ShardFile::kShare));
    sink->Write(Checksum::Of(text) + "\n");
    sink->Write(text);
    sink->Finish();
  }
}

Share ReadShare(const Storage& storage, const Shard& shard, Bytes job_memory,
                const std::vector<RowRule>& where) {
  const std::string name = ShardFileName(shard, ShardFile::kShare);
  const std::string text = ReadAll(*storage.Open(name), name, job_memory / 3);
  try {
    return ParseShare(text, LiteralsOf(where));
  } catch (const std::exception& error) {
    throw Error(Reason::kDumpDamaged, "cannot use {}: {}; run the prepare step again", name,
                Abbreviate(error.what(), 300));
  }
}

}  // namespace headroom
