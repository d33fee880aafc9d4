#pragma once

#include <iconv.h>

#include <array>
#include <memory>
#include <string>
#include <type_traits>

#include "engine/storage/storage.h"

namespace headroom::csv {

// Reads a file's text as UTF-8.
class Decoder final : public Source {
 public:
  // Read() needs room for any one character.
  static constexpr size_t kLeastRoom = 16;

  // An empty `encoding` is UTF-8. Throws kInvalidSpec for one that iconv does not know.
  Decoder(Source& input, std::string file, const std::string& encoding);

  static void CheckEncoding(const std::string& encoding) { Open(encoding); }

  // Throws kDumpDamaged, with the line, once it has returned all the text before the invalid text.
  size_t Read(std::span<char> out) override;

 private:
  using Converter = std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)>;

  static Converter Open(const std::string& encoding);
  bool Refill();
  void CountLines(std::string_view text);
  [[noreturn]] void Fail() const;

  Source& input_;
  std::string file_;
  std::string encoding_;
  Converter converter_;
  std::array<char, 16 * kKiB> block_{};
  char* unread_ = block_.data();
  size_t unread_size_ = 0;
  int64_t line_ = 1;
  char previous_ = 0;
};

}  // namespace headroom::csv
