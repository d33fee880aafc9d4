#include "engine/storage/local_folder.h"

#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

constexpr int kMany = 200;

// Returns the last one's name.
std::string WriteSmallFiles(Storage& storage) {
  for (int i = 1; i <= kMany; ++i) WriteWholeFile(storage, std::to_string(i), "first");
  return std::to_string(kMany);
}

TEST(LocalFolder, ReadsFilesAroundTheSizeOfItsWindowWhole) {
  const TemporaryFolder folder;
  const auto storage = OpenLocalFolder(folder.path());
  const Bytes window = storage->read_cost();
  for (const Bytes size : {window, window + 1, 2 * window - 1, 2 * window, 2 * window + 4096}) {
    std::string written;
    while (std::ssize(written) < size) written += std::to_string(written.size());
    written.resize(size);
    folder.Write("file", written);
    const auto source = storage->Open("file");
    std::string read;
    std::array<char, 1000> piece{};
    while (const size_t got = source->Read(piece)) read.append(piece.data(), got);
    EXPECT_TRUE(read == written) << size;
  }
}

TEST(LocalFolder, ShowsOthersAFileThatSharesASyncOnlyAfterIt) {
  const TemporaryFolder folder;
  const auto storage = OpenLocalFolder(folder.path());
  const std::string last = WriteSmallFiles(*storage);
  WriteWholeFile(*storage, ".marker", "");
  EXPECT_TRUE(exists(folder.path() / ".marker"));
  EXPECT_FALSE(exists(folder.path() / last));
  storage->Sync();
  EXPECT_EQ(OpenLocalFolder(folder.path())->List().size(), kMany + 1);
  EXPECT_TRUE(exists(folder.path() / last));
}

TEST(LocalFolder, TreatsSuchAFileAsFinishedItself) {
  const TemporaryFolder folder;
  auto storage = OpenLocalFolder(folder.path());
  const std::string last = WriteSmallFiles(*storage);
  WriteWholeFile(*storage, last, "second");
  EXPECT_EQ(ReadAll(*storage->Open(last), last, kKiB), "second");
  WriteWholeFile(*storage, "removed", "");
  storage->Remove("removed");
  WriteWholeFile(*storage, "listed", "");
  EXPECT_TRUE(storage->List().contains("listed"));
  EXPECT_FALSE(storage->List().contains("removed"));
  WriteWholeFile(*storage, "left", "");
  storage.reset();
  EXPECT_TRUE(exists(folder.path() / "left"));
}

}  // namespace
}  // namespace headroom
