#include "engine/extract/chunks/estimated_ends.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/extract/chunks/closed_ranges.h"

namespace headroom {
namespace {

bool IsString(const Column& column) {
  return column.orderable && (column.kind == ValueKind::kText || column.kind == ValueKind::kBinary);
}

// Digits and the letters of one case have the same order in nearly every collation.
std::string AlphabetFor(const Column& column, std::string_view values) {
  if (column.kind == ValueKind::kBinary) {
    std::string bytes(256, '\0');
    std::iota(bytes.begin(), bytes.end(), uint8_t{0});
    return bytes;
  }
  if (std::ranges::any_of(values, [](char c) { return c < ' ' || c > '~'; })) return "";
  const bool has_lower = std::ranges::any_of(values, [](char c) { return c >= 'a' && c <= 'z'; });
  return has_lower ? "0123456789abcdefghijklmnopqrstuvwxyz"
                   : "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
}

// Reads the first bytes of `text` as the digits of a number, in the base of the alphabet's size.
constexpr size_t kDigits = 7;
uint64_t NumberOf(std::string_view text, std::string_view alphabet) {
  uint64_t number = 0;
  for (size_t at = 0; at < kDigits; ++at) {
    const uint8_t byte = at < text.size() ? static_cast<uint8_t>(text[at]) : 0;
    const size_t below =
        std::ranges::count_if(alphabet, [&](char c) { return static_cast<uint8_t>(c) < byte; });
    number = number * alphabet.size() + std::min(below, alphabet.size() - 1);
  }
  return number;
}

std::optional<std::string> StringMidpoint(const Column& column, const std::string& low,
                                          const std::string& high) {
  const size_t shared = std::ranges::mismatch(low, high).in1 - low.begin();
  const std::string alphabet = AlphabetFor(column, low.substr(shared) + high.substr(shared));
  if (alphabet.empty()) return std::nullopt;
  const uint64_t from = NumberOf(low.substr(shared), alphabet);
  const uint64_t to = NumberOf(high.substr(shared), alphabet);
  if (to < from + 2) return std::nullopt;
  std::string digits(kDigits, '\0');
  uint64_t rest = std::midpoint(from, to);
  for (size_t at = kDigits; at-- > 0; rest /= alphabet.size())
    digits[at] = alphabet[rest % alphabet.size()];
  return low.substr(0, shared) + digits;
}

// Returns 0 if the server gives none.
int64_t EstimateRows(Connection& connection, const Selection& rows) try {
  const auto estimates = connection.ColumnNamed(EstimateQuery(rows), "rows");
  return estimates.empty() ? 0 : ParseInteger(estimates.front().value_or("")).value_or(0);
} catch (const SqlError& error) {
  if (error.reason() != Reason::kSqlFailed) throw;
  return 0;
}

}  // namespace

std::optional<std::string> Midpoint(const Column& column, const std::string& low,
                                    const std::string& high) {
  if (column.integer) {
    const uint64_t half = IntegerDistance(low, high) / 2;
    return half == 0 ? std::nullopt : IntegerPlus(low, static_cast<int64_t>(half));
  }
  return IsString(column) ? StringMidpoint(column, low, high) : std::nullopt;
}

std::optional<std::string> ReadHighest(Connection& connection, const Table& table) {
  if (table.key.empty() || (!table.key[0].integer && !IsString(table.key[0])) ||
      table.KeyIsNullable() || table.partitioned || !table.where.empty())
    return std::nullopt;
  const std::vector<std::string> key = connection.FirstRow(LastKeyQuery({table}));
  return key.empty() ? std::nullopt : std::optional(key[0]);
}

// InnoDB doubles its estimate of a long range, and never lets it pass half of the table's.
std::optional<Key> EstimateEnd(Connection& connection, const Selection& rows, int64_t count,
                               const std::string& highest) {
  constexpr int kMostGuesses = 24;
  const Table& table = rows.table;
  const int64_t least = count + count / 2;
  const int64_t most = 2 * count + count / 2;
  if (table.estimated_rows <= 2 * most) return std::nullopt;
  std::vector<std::string> values = connection.FirstRow(KeysQuery(rows, 1));
  if (values.empty()) return std::nullopt;

  std::string low = std::exchange(values[0], highest);
  std::string high = highest;
  for (int guesses = 0; guesses < kMostGuesses; ++guesses) {
    const Key guess = {KeyLiterals(table, values)[0]};
    const int64_t estimate = EstimateRows(connection, rows.And(RangeCondition(table, {}, guess)));
    if (estimate == 0) break;
    if (estimate >= least && estimate <= most) {
      const Selection beyond = rows.And(RangeCondition(table, guess, {}));
      return FindBoundary(connection, beyond, 1, /*streams_rows=*/true).value_or(Key());
    }
    (estimate > most ? high : low) = values[0];
    const std::optional<std::string> middle = Midpoint(table.key[0], low, high);
    if (!middle) break;
    values[0] = *middle;
  }
  return std::nullopt;
}

}  // namespace headroom
