// Any bytes as an encrypted file, and as keys. The seeds are encrypted to the key below, so that
// changes to them get past the header.

#include <cstdlib>

#include "engine/storage/age/cipher.h"
#include "tests/fuzz/refusal.h"
#include "tests/unit/engine/storage/age_texts.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace age = headroom::age;
  // It is the example in the format's specification.
  static const auto kIdentities = age::ParseIdentities(
      "AGE-SECRET-KEY-1GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX", "the key");
  headroom::ReadOrRefuse(data, size, [](std::string_view text) { age::Recipient::Parse(text); });
  headroom::ReadOrRefuse(data, size, [](std::string_view text) { age::ParseIdentities(text, ""); });
  return headroom::ReadOrRefuse(data, size, [](std::string_view file) {
    // No change to a seed is authentic, so nothing but a seed's text may come out.
    const std::string text = age::Decrypt(file, kIdentities);
    if (!text.empty() && text != "a row\n") std::abort();
  });
}
