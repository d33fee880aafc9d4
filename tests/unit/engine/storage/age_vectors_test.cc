// The test vectors of age, which are the folder age/testdata of https://github.com/C2SP/CCTV.
// HEADROOM_AGE_VECTORS names a copy of that folder.

#include <openssl/sha.h>
#include <zlib.h>

#include "engine/storage/age/cipher.h"
#include "engine/storage/local_folder.h"
#include "tests/unit/engine/helpers.h"
#include "tests/unit/engine/storage/age_texts.h"

namespace headroom::age {
namespace {

struct TestVector {
  std::map<std::string, std::string> fields;
  std::vector<Identity> identities;
  std::string file;
};

std::string Inflated(std::string_view packed) {
  std::string bytes(32 * kMiB, '\0');
  uLongf size = bytes.size();
  EXPECT_EQ(uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                       reinterpret_cast<const Bytef*>(packed.data()), packed.size()),
            Z_OK);
  return bytes.substr(0, size);
}

TestVector ParseVector(std::string_view text) {
  TestVector vector;
  for (; !text.starts_with('\n'); text.remove_prefix(text.find('\n') + 1)) {
    const std::string line(text.substr(0, text.find('\n')));
    const std::string value = line.substr(line.find(": ") + 2);
    vector.fields[line.substr(0, line.find(':'))] = value;
    if (line.starts_with("identity: AGE-SECRET-KEY-1"))
      vector.identities.push_back(ParseIdentities(value, "a vector")[0]);
  }
  text.remove_prefix(1);
  vector.file = vector.fields.contains("compressed") ? Inflated(text) : std::string(text);
  return vector;
}

std::string DigestOf(std::string_view bytes) {
  std::array<uint8_t, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

TEST(AgeVectors, EachHasItsOutcome) {
  const char* path = std::getenv("HEADROOM_AGE_VECTORS");
  if (path == nullptr) GTEST_SKIP() << "HEADROOM_AGE_VECTORS is not set";
  const auto folder = OpenLocalFolder(path);
  int checked = 0;
  for (const auto& [name, size] : folder->List()) {
    SCOPED_TRACE(name);
    TestVector vector = ParseVector(ReadAll(*folder->Open(name), name, size));
    const auto open = [&] { return Decrypt(vector.file, vector.identities); };
    const std::string& expected = vector.fields["expect"];
    if (vector.fields.contains("armored") || name.starts_with("scrypt") ||
        name.starts_with("hybrid")) {
      // What is not supported must at least never open against the vector's word.
      if (expected != "success") {
        EXPECT_THAT(open, testing::Throws<Error>());
      }
      continue;
    }
    if (expected == "success") {
      EXPECT_EQ(DigestOf(open()), vector.fields["payload"]);
    } else {
      EXPECT_THAT(open, Fails(expected == "no match" ? Reason::kWrongKey : Reason::kDumpDamaged));
    }
    ++checked;
  }
  RecordProperty("checked", checked);
  EXPECT_GT(checked, 0);
}

}  // namespace
}  // namespace headroom::age
