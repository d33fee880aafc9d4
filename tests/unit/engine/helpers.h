#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "engine/base/error.h"
#include "engine/storage/storage.h"

namespace headroom {

// Matches a function that throws an Error with this reason, and this phrase in its message.
inline auto Fails(Reason reason, const std::string& phrase = "") {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::reason, reason),
                     testing::Property(&Error::what, testing::HasSubstr(phrase))));
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = testing::TempDir() + "headroom-XXXXXX";
    path_ = mkdtemp(pattern.data());
  }
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

  void Write(const std::filesystem::path& name, std::string_view content) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name) << content;
  }

 private:
  std::filesystem::path path_;
};

class StringSource final : public Source {
 public:
  explicit StringSource(std::string_view text) : rest_(text) {}

  size_t Read(std::span<char> out) override {
    const size_t size = rest_.copy(out.data(), out.size());
    rest_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view rest_;
};

}  // namespace headroom
