#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "engine/base/error.h"
#include "engine/base/row_values.h"
#include "engine/storage/storage.h"

namespace headroom {

// Matches a function that throws an Error with this reason, and this phrase in its message.
inline auto Fails(Reason reason, const std::string& phrase = "") {
  return testing::Throws<Error>(testing::AllOf(
      testing::Property(&Error::reason, reason),
      testing::ResultOf([](const Error& error) { return ShowRowValues(error.what()); },
                        testing::HasSubstr(phrase))));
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

// A folder that can only be read, from one text: each file starts with a form feed and its name, on
// a line of their own.
class TextFolder final : public Storage {
 public:
  explicit TextFolder(std::string_view text) {
    for (size_t end = 0; text.starts_with('\f'); text.remove_prefix(end)) {
      end = std::min(text.find('\f', 1), text.size());
      const size_t name_end = std::min(text.find('\n'), end - 1);
      files_[std::string(text.substr(1, std::max<size_t>(name_end, 1) - 1))] =
          text.substr(name_end + 1, end - name_end - 1);
    }
  }

  std::string location() const override { return "the folder"; }
  std::map<std::string, Bytes, std::less<>> List() const override {
    std::map<std::string, Bytes, std::less<>> sizes;
    for (const auto& [name, content] : files_) sizes[name] = std::ssize(content);
    return sizes;
  }
  std::unique_ptr<Source> Open(const std::string& name) const override {
    return std::make_unique<StringSource>(files_.at(name));
  }

  bool TryLockAs(std::string_view /*lock_file*/) override { return false; }
  std::unique_ptr<Sink> Create(const std::string& /*name*/) override { std::abort(); }
  void Append(const std::string& /*name*/, std::string_view /*bytes*/) override { std::abort(); }
  void Remove(const std::string& /*name*/) override { std::abort(); }
  void Sync() override {}

 private:
  std::map<std::string, std::string_view> files_;
};

}  // namespace headroom
