#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

std::string QuoteName(std::string_view name);

// Returns a list such as "`a`,`b`".
std::string QuoteNames(const std::vector<std::string>& names);

// Returns a string literal that is safe under any sql_mode but NO_BACKSLASH_ESCAPES, which our
// sessions never have.
std::string QuoteString(std::string_view text);

// Returns a hexadecimal literal such as x'6162'.
std::string QuoteBytes(std::string_view bytes);

// Reads the name at the start of `text`, whose first character is its quote, and advances past it.
// Throws kInvalidSpec if the quote is never closed.
std::string TakeQuotedName(std::string_view& text);

struct TableName {
  std::string database;
  std::string table;

  std::string Quoted() const { return QuoteName(database) + "." + QuoteName(table); }
  std::string Display() const { return database + "." + table; }

  auto operator<=>(const TableName&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Splits "a", "a.b" or "`a.b`.c" into its names. Returns none if the text is not of that form.
std::vector<std::string> SplitQualifiedName(std::string_view text);

}  // namespace headroom
