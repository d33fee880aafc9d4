#include "engine/verify/value_hash.h"

#include <xxhash.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

namespace headroom {
namespace {

uint64_t HashBytes(std::string_view bytes, uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

template <typename Number>
uint64_t HashBits(Number number, uint64_t seed) {
  return XXH3_64bits_withSeed(&number, sizeof number, seed);
}

std::string_view WithoutPadding(std::string_view digits) {
  if (digits.find('.') != std::string_view::npos) {
    digits = digits.substr(0, digits.find_last_not_of('0') + 1);
    if (digits.ends_with('.')) digits.remove_suffix(1);
  }
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

// Folds a document as it is parsed, since its tree would take many times its size.
class JsonHash final : public nlohmann::json_sax<nlohmann::json> {
 public:
  uint64_t value() const { return open_.front().hash; }

  bool null() override { return Add(kNull); }
  bool boolean(bool value) override { return Add(HashBits(value, kBoolean)); }
  bool number_integer(int64_t value) override {
    return Add(HashBits(value, value < 0 ? kNegative : kWhole));
  }
  bool number_unsigned(uint64_t value) override { return Add(HashBits(value, kWhole)); }
  bool number_float(double value, const std::string& /*text*/) override {
    if (value != std::trunc(value) || value < -0x1p63 || value >= 0x1p64)
      return Add(HashBits(value, kReal));
    return value < 0 ? number_integer(static_cast<int64_t>(value))
                     : number_unsigned(static_cast<uint64_t>(value));
  }
  bool string(std::string& text) override { return Add(HashBytes(text, kString)); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(size_t /*size*/) override { return Open(true); }
  bool start_array(size_t /*size*/) override { return Open(false); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }
  bool key(std::string& text) override {
    open_.back().key = HashBytes(text);
    return true;
  }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  enum Tag : uint64_t { kNull = 1, kBoolean, kNegative, kWhole, kReal, kString, kObject, kArray };
  static constexpr size_t kDeepest = 1000;  // Servers stop at 100.

  struct Container {
    bool is_object = false;
    uint64_t hash = 0;
    uint64_t key = 0;
  };

  bool Add(uint64_t member) {
    Container& top = open_.back();
    top.hash = top.is_object ? top.hash + HashBits(member, top.key) : HashBits(member, top.hash);
    return true;
  }
  bool Open(bool is_object) {
    open_.push_back({is_object});
    return open_.size() < kDeepest;
  }
  bool Close() {
    const Container closed = open_.back();
    open_.pop_back();
    return Add(HashBits(closed.hash, closed.is_object ? kObject : kArray));
  }

  std::vector<Container> open_{1};
};

}  // namespace

Spelling SpellingOf(const Column& column) {
  switch (column.kind) {
    case ValueKind::kNumber:
      return column.IsReal() ? Spelling::kDouble : Spelling::kDigits;
    case ValueKind::kFloat:
      return Spelling::kFloat;
    case ValueKind::kTemporal:
      return Spelling::kDigits;
    case ValueKind::kJson:
      return Spelling::kJson;
    default:
      return Spelling::kBytes;
  }
}

uint64_t HashValue(Spelling spelling, std::string_view text) {
  if (spelling == Spelling::kDigits) return HashBytes(WithoutPadding(text));
  if (spelling == Spelling::kJson) {
    if (JsonHash hash; nlohmann::json::sax_parse(text, &hash)) return hash.value();
  } else if (spelling != Spelling::kBytes) {
    double real = 0;
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), real);
    if (failure == std::errc() && end == text.end()) {
      return spelling == Spelling::kFloat ? HashBits(static_cast<float>(real), 0)
                                          : HashBits(real, 0);
    }
  }
  return HashBytes(text);
}

}  // namespace headroom
