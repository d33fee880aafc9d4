#include "engine/verify/row_digest.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/base/text.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/syntax/latin1.h"

namespace headroom {

Digest& Digest::operator+=(const Digest& other) {
  rows += other.rows;
  bytes += other.bytes;
  sum += other.sum;
  column_sums.resize(other.column_sums.size());
  for (size_t i = 0; i < column_sums.size(); ++i) column_sums[i] += other.column_sums[i];
  has_unparsed_json = has_unparsed_json || other.has_unparsed_json;
  return *this;
}

RowDigester::RowDigester(const std::vector<DigestColumn>& columns)
    : columns_(columns), stream_(XXH3_createState(), &XXH3_freeState) {
  if (!stream_) throw std::bad_alloc();
  digest_.column_sums.resize(std::ranges::count(columns, false, &DigestColumn::skipped));
}

void RowDigester::BeginRow() {
  column_ = 0;
  hashes_.clear();
}

void RowDigester::EndRow() {
  ++digest_.rows;
  digest_.sum += XXH3_64bits(hashes_.data(), hashes_.size() * sizeof(uint64_t));
}

void RowDigester::Value(std::string_view bytes) {
  BeginValue();
  Append(bytes);
  EndValue();
}

void RowDigester::BeginValue() {
  value_.clear();
  streaming_ = false;
}

void RowDigester::Append(std::string_view bytes) {
  constexpr size_t kPart = 16 * kKiB;
  digest_.bytes += std::ssize(bytes);
  if (!columns_[column_].from_latin1) return AppendToValue(bytes);
  for (size_t at = 0; at < bytes.size(); at += kPart)
    AppendToValue(Latin1ToUtf8(bytes.substr(at, kPart)));
}

void RowDigester::EndValue() {
  const Spelling spelling = columns_[column_].spelling;
  if (columns_[column_].unless_utf8 && !streaming_ && !IsUtf8(value_))
    value_ = Latin1ToUtf8(value_);
  if (const auto& replaces = columns_[column_].replaces; replaces && value_ == replaces->first)
    value_ = replaces->second;
  if (streaming_ && spelling == Spelling::kJson) digest_.has_unparsed_json = true;
  Add(streaming_ ? XXH3_64bits_digest(stream_.get()) : HashValue(spelling, value_));
}

void RowDigester::AppendToValue(std::string_view bytes) {
  if (!streaming_ && value_.size() + bytes.size() <= kLongestParsed) {
    value_ += bytes;
    return;
  }
  if (!std::exchange(streaming_, true)) {
    XXH3_64bits_reset(stream_.get());
    XXH3_64bits_update(stream_.get(), value_.data(), value_.size());
  }
  XXH3_64bits_update(stream_.get(), bytes.data(), bytes.size());
}

void RowDigester::Add(uint64_t hash) {
  if (columns_[column_++].skipped) return;
  digest_.column_sums[hashes_.size()] += hash;
  hashes_.push_back(hash);
}

std::string DescribeDifference(const Digest& dump, const Digest& table,
                               const std::vector<std::string>& names) {
  if (dump.rows != table.rows)
    return fmt::format("holds {} where the dump has {}", Count(table.rows, "row"), dump.rows);
  if (dump.sum == table.sum) return "";
  std::vector<std::string> columns;
  for (size_t i = 0; i < names.size(); ++i) {
    if (dump.column_sums.at(i) != table.column_sums.at(i)) columns.push_back(names[i]);
  }
  if (columns.empty()) return "has the dump's values, but in other rows";
  std::string difference = "has other values than the dump in " + ListSome(columns);
  if (!dump.has_unparsed_json && !table.has_unparsed_json) return difference;
  return fmt::format(
      "{} (JSON of over {} is compared as it is spelt, which differs between servers)", difference,
      FormatSize(RowDigester::kLongestParsed));
}

}  // namespace headroom
