#pragma once

#include <xxhash.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/rows/row_sink.h"
#include "engine/verify/value_hash.h"

namespace headroom {

// Sums of hashes, so that the order of rows does not count, and repeats do.
struct Digest {
  int64_t rows = 0;
  Bytes bytes = 0;
  uint64_t sum = 0;
  std::vector<uint64_t> column_sums;  // They serve only to say where a difference is.
  bool has_unparsed_json = false;

  Digest& operator+=(const Digest& other);
};

struct DigestColumn {
  std::string name;
  Spelling spelling = Spelling::kBytes;
  bool skipped = false;
  bool from_latin1 = false;  // It is hashed as UTF-8.
  bool unless_utf8 = false;  // So is a value that is not UTF-8 already.
  std::optional<std::pair<std::string, std::string>> replaces;  // It is as in LoadColumn.
};

// Folds rows into a digest, in constant memory.
class RowDigester final : public RowSink {
 public:
  // A longer document is hashed as it is spelt.
  static constexpr size_t kLongestParsed = 256 * kKiB;

  // `columns` must outlive it.
  explicit RowDigester(const std::vector<DigestColumn>& columns);

  const Digest& digest() const { return digest_; }

  void BeginRow() override;
  void EndRow() override;
  void Null() override { Add(0); }
  void Value(std::string_view bytes) override;
  void BeginValue() override;
  void Append(std::string_view bytes) override;
  void EndValue() override;

 private:
  void AppendToValue(std::string_view bytes);
  void Add(uint64_t hash);

  const std::vector<DigestColumn>& columns_;
  Digest digest_;
  size_t column_ = 0;
  std::vector<uint64_t> hashes_;  // The hashes of the row's values so far.
  std::string value_;
  bool streaming_ = false;  // The value has outgrown `value_`, and is in `stream_`.
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> stream_;
};

// Returns what differs as a phrase, or "" if nothing does. `names` are those of the columns that
// were summed.
std::string DescribeDifference(const Digest& dump, const Digest& table,
                               const std::vector<std::string>& names);

}  // namespace headroom
