#include "engine/load/plan/definitions/derived_names.h"

#include <algorithm>

#include "engine/sql/catalog/table.h"
#include "engine/storage/checksum.h"

namespace headroom {
namespace {

std::string ShortHash(std::string_view text) { return Checksum::Of(text).substr(0, 12); }

std::string TemporaryStart(const std::string& table, const std::string& name) {
  return fmt::format("_headroom_{}_", ShortHash(QuoteNames({table, ToLower(name)})));
}

}  // namespace

std::string Suffixed(const std::string& name, std::string_view suffix, size_t most) {
  std::string whole = name + std::string(suffix);
  if (whole.size() <= most) return whole;
  const std::string hash = ShortHash(whole);
  std::string start = Abbreviate(whole, most - hash.size());
  start.resize(start.size() - std::string_view("...").size());
  return fmt::format("{}_{}", start, hash);
}

TableName ShadowOf(const TableName& table) {
  return {table.database, std::string(kShadowPrefix) + ShortHash(table.table)};
}

std::string TemporaryName(const std::string& table, const std::string& name,
                          const std::vector<std::string>& live) {
  const std::string first = TemporaryStart(table, name) + "a";
  return std::ranges::count(live, first) == 0 ? first : TemporaryStart(table, name) + "b";
}

bool IsTemporaryName(std::string_view found, const std::string& table, const std::string& name) {
  return found.starts_with(TemporaryStart(table, name));
}

bool IsGeneratedName(std::string_view name, const std::string& table) {
  return name.starts_with(table + "_ibfk_") || name.starts_with(table + "_chk_");
}

std::string NameOnCopy(const std::string& name, const std::string& table, const std::string& copy) {
  return IsGeneratedName(name, table) ? Suffixed(copy, name.substr(table.size()))
                                      : Suffixed(name, "_" + copy);
}

}  // namespace headroom
