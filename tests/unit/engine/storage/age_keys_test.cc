#include "engine/storage/age/encodings.h"
#include "engine/storage/age/keys.h"
#include "tests/unit/engine/helpers.h"

namespace headroom::age {
namespace {

using testing::HasSubstr;
using testing::Not;

// This pair is the example in the format's specification.
const std::string kPrivateText =
    "AGE-SECRET-KEY-1GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX";
const std::string kPublicText = "age1zvkyg2lqzraa2lnjvqej32nkuu0ues2s82hzrye869xeexvn73equnujwj";

auto IsRefusedDiscreetly(const std::string& phrase) {
  return testing::AllOf(Fails(Reason::kInvalidSpec, phrase),
                        testing::ThrowsMessage<Error>(
                            testing::AllOf(Not(HasSubstr("GFPYY")), Not(HasSubstr("gfpyy")))));
}

TEST(AgeKeys, ReadsAndWritesARecipient) {
  EXPECT_EQ(Recipient::Parse(kPublicText).Text(), kPublicText);
  EXPECT_EQ(Recipient::Parse(" " + kPublicText + "\r\n").Text(), kPublicText);
}

TEST(AgeKeys, NoticesEachMistypedLetterOfARecipient) {
  for (size_t i = 4; i < kPublicText.size(); ++i) {
    std::string text = kPublicText;
    text[i] = text[i] == 'q' ? 'p' : 'q';
    EXPECT_THAT([&] { Recipient::Parse(text); },
                Fails(Reason::kInvalidSpec, text + " is mistyped"));
  }
}

TEST(AgeKeys, SaysWhatWasGivenInsteadOfARecipient) {
  const std::string bytes(32, 'x');
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is empty"},
      {kPrivateText, "is a private key"},
      {"# public key: " + kPublicText + "\n" + kPrivateText, "is a private key"},
      {kPublicText + kPrivateText, "is a private key"},
      {kPrivateText.substr(15), "is not an age key"},
      {"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 me@home", "is an SSH key"},
      {kPublicText + "," + kPublicText, "is not a single key"},
      {ToBech32("age1yubikey", bytes), "is a plugin's key"},
      {ToBech32("age1pq", bytes), "is a post-quantum key"},
      {ToBech32("age", bytes.substr(1)), "cut short"},
      {"Age" + kPublicText.substr(3), "is mistyped"},
      {ToBech32("age", std::string(32, '\0')), "not the public key of any"},
      {ToBech32("age", '\1' + std::string(31, '\0')), "not the public key of any"},
      {ToBech32("age", bytes.substr(1) + '\x80'), "not the public key of any"}};
  for (const auto& c : cases)
    EXPECT_THAT([&] { Recipient::Parse(c.first); }, IsRefusedDiscreetly(c.second)) << c.first;
}

TEST(AgeKeys, ReadsAFileOfIdentities) {
  const std::string other = ToBech32("age-secret-key-", std::string(32, 'x'));
  const auto identities = ParseIdentities(
      "\xEF\xBB\xBF# created: today\r\n\r\n" + kPrivateText + "\r\n  # old\n" + other, "keys.txt");
  ASSERT_EQ(identities.size(), 2);
  EXPECT_EQ(identities[0].recipient().Text(), kPublicText);
  EXPECT_NE(identities[1].recipient(), identities[0].recipient());
}

TEST(AgeKeys, SaysWhatWasGivenInsteadOfAnIdentity) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "keys.txt holds no private key"},
      {"# " + kPrivateText + "\n", "holds no private key"},
      {"\n" + kPublicText, "line 2 of keys.txt is a public key"},
      {kPrivateText + "\n" + kPrivateText.substr(0, 70), "line 2 of keys.txt is mistyped"},
      {"key=" + kPrivateText, "is not an age key"},
      {"age-encryption.org/v1\n-> scrypt", "passphrase"},
      {"-----BEGIN AGE ENCRYPTED FILE-----\n", "passphrase"},
      {"-----BEGIN OPENSSH PRIVATE KEY-----\n", "SSH key"},
      {"AGE-PLUGIN-YUBIKEY-1GFPYY", "plugin"},
      {"AGE-SECRET-KEY-PQ-1GFPYY", "post-quantum"},
      {"\xFF\xFE#", "UTF-16"}};
  for (const auto& c : cases) {
    EXPECT_THAT([&] { ParseIdentities(c.first, "keys.txt"); }, IsRefusedDiscreetly(c.second))
        << c.first;
  }
}

TEST(AgeEncodings, ReadsOnlyCanonicalBase64) {
  EXPECT_EQ(ToBase64("fooba"), "Zm9vYmE");
  EXPECT_EQ(FromBase64("Zm9vYmE"), "fooba");
  EXPECT_EQ(FromBase64(""), "");
  for (const char* text : {"Zm9vYmE=", "Zm9vYmF", "Zm9vA", "Zm9\n", "Zm-v"})
    EXPECT_EQ(FromBase64(text), std::nullopt) << text;
}

}  // namespace
}  // namespace headroom::age
