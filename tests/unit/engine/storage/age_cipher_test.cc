#include <random>

#include "engine/storage/age/cipher.h"
#include "engine/storage/age/header.h"
#include "engine/storage/local_folder.h"
#include "engine/storage/packed_file.h"
#include "tests/unit/engine/helpers.h"
#include "tests/unit/engine/storage/age_texts.h"

namespace headroom::age {
namespace {

constexpr size_t kPlainChunk = 65536;
constexpr size_t kStoredChunk = kPlainChunk + 16;
// The header for one recipient, and the nonce.
constexpr size_t kFirstChunkAt = 168 + 16;

std::string Noise(size_t size) {
  std::minstd_rand random(size);
  std::string text(size, '\0');
  for (char& byte : text) byte = static_cast<char>(random());
  return text;
}

class AgeFiles : public testing::Test {
 protected:
  std::string Opened(std::string_view file) const { return Decrypt(file, identities_); }
  std::string Stored(const std::string& name) const {
    return ReadAll(*storage_->Open(name), name, kGiB);
  }
  void ExpectDamaged(const std::string& file) const {
    EXPECT_THAT([&] { Opened(file); }, Fails(Reason::kDumpDamaged)) << file.size();
  }

  const std::vector<Identity> identities_{Identity(KeyPair::Generate())};
  const std::vector<Identity> strangers_{Identity(KeyPair::Generate())};
  const std::vector<Recipient> recipients_{identities_[0].recipient()};
  const TemporaryFolder folder_;
  const std::unique_ptr<Storage> storage_ = OpenLocalFolder(folder_.path());
  Budget budget_{64 * kMiB};
};

TEST_F(AgeFiles, EndInAChunkThatIsEmptyOnlyIfAllIs) {
  const std::vector<std::pair<size_t, size_t>> chunks_by_size{
      {0, 1}, {1, 1}, {65535, 1}, {65536, 1}, {65537, 2}, {131072, 2}, {131073, 3}};
  for (const auto& [size, chunks] : chunks_by_size) {
    const std::string file = Encrypt(Noise(size), recipients_);
    EXPECT_EQ(file.size(), kFirstChunkAt + size + chunks * 16);
    EXPECT_TRUE(Opened(file) == Noise(size)) << size;
  }
}

TEST_F(AgeFiles, MayBeWrittenAndReadInPiecesOfAnySize) {
  const std::string text = Noise(3 * kPlainChunk);
  std::string file;
  std::string_view unread;
  size_t piece = 0;
  Encryptor encryptor(recipients_, budget_, [&](std::string_view bytes) { file += bytes; });
  Decryptor decryptor(identities_, budget_, [&](std::span<char> out) {
    const size_t size = unread.copy(out.data(), std::min(piece, out.size()));
    unread.remove_prefix(size);
    return size;
  });
  for (const size_t size : {1, 1000, 65535, 65536, 65537, 131072, 200000}) {
    piece = size;
    file.clear();
    encryptor.Start();
    for (size_t at = 0; at < text.size(); at += piece)
      encryptor.Write(text.substr(at, piece), false);
    encryptor.Write("", true);
    unread = file;
    decryptor.Start("a file");
    for (size_t at = 0; at <= text.size(); at += kPlainChunk)
      EXPECT_TRUE(decryptor.Next() == text.substr(at, kPlainChunk)) << piece;
  }
}

TEST_F(AgeFiles, AreDamagedByAnyCut) {
  const std::string file = Encrypt(Noise(3 * kPlainChunk), recipients_);
  for (size_t size = 0; size < kFirstChunkAt; ++size) ExpectDamaged(file.substr(0, size));
  for (size_t boundary = kFirstChunkAt; boundary < file.size(); boundary += kStoredChunk)
    for (const int beyond : {-1, 0, 1, 16, 17}) ExpectDamaged(file.substr(0, boundary + beyond));
  ExpectDamaged(file.substr(0, file.size() - 1));
}

TEST_F(AgeFiles, AreDamagedByTrailingBytes) {
  for (const size_t size : {0, 10, 65536}) {
    const std::string file = Encrypt(Noise(size), recipients_);
    ExpectDamaged(file + "\n");
    ExpectDamaged(file + file);
  }
}

TEST_F(AgeFiles, AreDamagedByChunksOutOfPlace) {
  const std::string file = Encrypt(Noise(3 * kPlainChunk), recipients_);
  const auto in_order = [&](std::initializer_list<size_t> order) {
    std::string changed = file.substr(0, kFirstChunkAt);
    for (const size_t i : order)
      changed += file.substr(kFirstChunkAt + i * kStoredChunk, kStoredChunk);
    return changed;
  };
  ASSERT_TRUE(in_order({0, 1, 2}) == file);
  ExpectDamaged(in_order({1, 0, 2}));
  ExpectDamaged(in_order({0, 2, 1}));
  ExpectDamaged(in_order({0, 2}));
  ExpectDamaged(in_order({0, 0, 1, 2}));
}

// A change to the wrapped key cannot be told from a file that is for someone else.
TEST_F(AgeFiles, AreRefusedWithAnyBitChanged) {
  const std::string file = Encrypt("a row", recipients_);
  for (size_t bit = 0; bit < file.size() * 8; ++bit) {
    std::string changed = file;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ 1 << bit % 8);
    const bool in_stanza = bit / 8 > file.find("->") && bit / 8 < file.find("---");
    EXPECT_THAT([&] { Opened(changed); },
                testing::AnyOf(Fails(Reason::kDumpDamaged),
                               Fails(in_stanza ? Reason::kWrongKey : Reason::kDumpDamaged)));
  }
}

TEST_F(AgeFiles, OpenForEachRecipientAndNoOneElse) {
  std::vector<Recipient> many(kMostRecipients - 1, Identity(KeyPair::Generate()).recipient());
  many.push_back(recipients_[0]);
  const std::string file = Encrypt("a row", many);
  EXPECT_EQ(Decrypt(file, std::vector{strangers_[0], identities_[0]}), "a row");
  EXPECT_THAT([&] { Decrypt(file, strangers_); },
              Fails(Reason::kWrongKey, strangers_[0].recipient().Text()));
  EXPECT_THAT([&] { Decrypt(file, {}); }, Fails(Reason::kWrongKey));
  many.push_back(recipients_[0]);
  EXPECT_THAT([&] { Encrypt("", many); }, Fails(Reason::kInvalidSpec, "recipients"));
  EXPECT_THAT([&] { Encrypt("", {}); }, Fails(Reason::kInvalidSpec, "recipients"));
}

TEST_F(AgeFiles, SayWhyAHeaderOfAnotherKindIsRefused) {
  const auto with = [](const std::string& stanza) {
    return "age-encryption.org/v1\n-> " + stanza + "\n\n--- " + std::string(43, 'A') + "\n";
  };
  EXPECT_THAT([&] { Opened(with("scrypt salt 18")); }, Fails(Reason::kWrongKey, "passphrase"));
  EXPECT_THAT([&] { Opened(with("ssh-rsa tag")); }, Fails(Reason::kWrongKey, "another type"));
  EXPECT_THAT([&] { Opened(with(std::string(kMiB, 'x'))); },
              Fails(Reason::kDumpDamaged, "too long"));
  EXPECT_THAT([&] { Opened("-----BEGIN AGE ENCRYPTED FILE-----\n"); },
              Fails(Reason::kUnsupportedDump, "armor"));
}

TEST_F(AgeFiles, ArePackedWithAChecksumThatNeedsNoKey) {
  for (const auto compression : {Compression::kNone, Compression::kGzip, Compression::kZstd}) {
    PackedWriter writer(*storage_, compression, budget_, recipients_);
    PackedReader reader(*storage_, compression, budget_, identities_);
    PackedReader keyless(*storage_, compression, budget_);
    for (const size_t size : {0, 65535, 65536, 65537, 262144, 700000}) {
      writer.Open("discarded");
      writer.Write(Noise(300000));
      writer.Open("rows");
      writer.Write(Noise(size));
      const StoredFile file = writer.Finish("");
      const std::string stored = Stored(file.name);
      EXPECT_EQ(file, (StoredFile{fmt::format("rows{}.age", SuffixOf(compression)),
                                  std::ssize(stored), Checksum::Of(stored)}));
      EXPECT_EQ(keyless.ChecksumOf(file.name), file.checksum);
      reader.Open(file.name);
      EXPECT_TRUE(ReadAll(reader, file.name, kGiB) == Noise(size));
      EXPECT_EQ(reader.checksum(), file.checksum);
      EXPECT_EQ(reader.stored_bytes(), file.size);
    }
  }
}

TEST_F(AgeFiles, EachGetAKeyOfTheirOwn) {
  PackedWriter writer(*storage_, Compression::kNone, budget_, recipients_);
  const auto next_key = [&] {
    writer.Open("rows");
    return std::string(View(OpenHeader(Stored(writer.Finish("").name), identities_, "").key));
  };
  EXPECT_NE(next_key(), next_key());
}

TEST_F(AgeFiles, NeedTheRightKeyToBeOpenedButPlainFilesDoNot) {
  folder_.Write("rows.age", Encrypt("a row", recipients_));
  folder_.Write("plain", "another");
  for (const auto& keys : {strangers_, std::vector<Identity>()}) {
    PackedReader reader(*storage_, Compression::kNone, budget_, keys);
    EXPECT_THAT([&] { reader.Open("rows.age"); }, Fails(Reason::kWrongKey, "rows.age"));
    reader.Open("plain");
    EXPECT_EQ(ReadAll(reader, "plain", kKiB), "another");
  }
}

TEST_F(AgeFiles, GiveNothingOfADamagedChunkHoweverOftenAsked) {
  const std::string text = Noise(2 * kPlainChunk);
  std::string file = Encrypt(text, recipients_);
  file.back() ^= 1;
  folder_.Write("rows.age", file);
  PackedReader reader(*storage_, Compression::kNone, budget_, identities_);
  reader.Open("rows.age");
  std::string out(text.size(), '\0');
  EXPECT_EQ(reader.Read(out), kPlainChunk);
  for (int i = 0; i < 3; ++i)
    EXPECT_THAT([&] { reader.Read(out); }, Fails(Reason::kDumpDamaged, "rows.age"));
  EXPECT_TRUE(out == text.substr(0, kPlainChunk) + std::string(kPlainChunk, '\0'));
}

TEST_F(AgeFiles, CostMemoryOnlyWithKeys) {
  const auto charge = [&](const auto& /*open*/) { return budget_.used(); };
  const Bytes writing = charge(PackedWriter(*storage_, Compression::kZstd, budget_));
  const Bytes reading = charge(PackedReader(*storage_, Compression::kZstd, budget_));
  EXPECT_EQ(charge(PackedWriter(*storage_, Compression::kZstd, budget_, recipients_)),
            writing + kCipherCost);
  EXPECT_EQ(charge(PackedReader(*storage_, Compression::kZstd, budget_, identities_)),
            reading + kCipherCost);
}

}  // namespace
}  // namespace headroom::age
