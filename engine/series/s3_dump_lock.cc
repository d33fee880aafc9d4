// Each reader keeps an object of its own fresh. A reader writes that and then looks at the folder's
// lock, and a prune takes the lock and then looks for readers, so at least one sees the other.

#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "engine/base/clock.h"
#include "engine/base/error.h"
#include "engine/dumpfile/layout.h"
#include "engine/series/dump_lock.h"
#include "engine/storage/s3/folder.h"
#include "engine/storage/s3/lease.h"
#include "engine/storage/s3/listing.h"

namespace headroom {
namespace {

using std::chrono::seconds;

constexpr std::string_view kMarkPrefix = ".headroom-reader-";
constexpr seconds kMarkRenewal(60);
// This is long enough for the attempt that follows one which was killed.
constexpr seconds kMarkLifetime(15 * 60);

// Returns the object's age by the store's clock, or nothing if there is no such object, or it is
// not ours to see.
std::optional<seconds> AgeOf(s3::Client& client, const std::string& key) {
  const s3::HttpReply reply = s3::Head(client, key);
  if (reply.status != 200) return std::nullopt;
  const auto now = reply.TimeIn("date");
  const auto written = reply.TimeIn("last-modified");
  if (!now || !written) return std::nullopt;
  return seconds(*now - *written);
}

bool IsLocked(s3::Client& client, const std::string& prefix) {
  return s3::Lease::IsHeld(client, prefix + std::string(kLockFile));
}

class Mark {
 public:
  explicit Mark(const s3::Url& url) : client_(url, {}), prefix_(s3::PrefixOf(url)) {}
  Mark(const Mark&) = delete;
  Mark& operator=(const Mark&) = delete;

  ~Mark() {
    if (!is_placed_) return;
    client_.Stop();
    keeper_ = {};
    client_.SendCleanup({.method = "DELETE", .key = key_});
  }

  // Returns false if there is no dump of Headroom's.
  bool Place(const std::stop_token& stop) {
    const std::stop_callback forward(stop, [this] { client_.Stop(); });
    if (!AgeOf(client_, prefix_ + kOwnerFile)) return false;
    Write();
    is_placed_ = true;
    keeper_ = std::jthread([this](const std::stop_token& done) { Keep(done); });
    // Without a manifest the lock is a dump's, or of a prune that is past turning back.
    const auto patience = std::chrono::steady_clock::now() + 2 * s3::Lease::kLifetime;
    while (IsLocked(client_, prefix_) && AgeOf(client_, prefix_ + kManifestFile) &&
           std::chrono::steady_clock::now() < patience) {
      Sleep(std::chrono::milliseconds(500), stop);
    }
    return true;
  }

 private:
  void Write() {
    client_.Send({.action = "write",
                  .method = "PUT",
                  .key = key_,
                  .headers = client_.settings().new_object_headers});
  }

  void Keep(const std::stop_token& done) {
    while (Sleep(kMarkRenewal, done)) {
      try {
        Write();
      } catch (const std::exception& error) {
        spdlog::debug("{}", error.what());
      }
    }
  }

  s3::Client client_;
  std::string prefix_;
  std::string key_ = prefix_ + std::string(kMarkPrefix) + s3::RandomToken();
  bool is_placed_ = false;
  std::jthread keeper_;
};

class S3DumpLock final : public DumpLock {
 public:
  S3DumpLock(const s3::Url& url, const std::stop_token& stop)
      : client_(url, stop), prefix_(s3::PrefixOf(url)), folder_(s3::OpenFolder(url, stop)) {}

  Storage& folder() override { return *folder_; }

  DumpUse CurrentUse() override {
    return IsLocked(client_, prefix_) ? DumpUse::kWritten : Readers();
  }
  DumpUse TryAcquire() override { return folder_->TryLock() ? Readers() : DumpUse::kWritten; }

  void Rename(const std::string& from, const std::string& to) override {
    const auto source = folder_->Open(from);
    const auto sink = folder_->Create(to);
    std::string block(64 * kKiB, '\0');
    while (const size_t size = source->Read(block)) sink->Write({block.data(), size});
    sink->Finish();
    folder_->Remove(from);
  }

  void RemoveFolder() override {
    for (const std::string& mark : Marks()) folder_->Remove(mark);
    folder_.reset();
  }

 private:
  std::vector<std::string> Marks() {
    std::vector<std::string> names;
    s3::ListEntries(client_, prefix_ + std::string(kMarkPrefix), [&](const s3::Entry& entry) {
      names.push_back(entry.key.substr(prefix_.size()));
    });
    return names;
  }

  // A mark that is listed and cannot be read counts as fresh.
  DumpUse Readers() {
    const auto is_fresh = [&](const std::string& mark) {
      return AgeOf(client_, prefix_ + mark).value_or(seconds(0)) <= kMarkLifetime;
    };
    return std::ranges::any_of(Marks(), is_fresh) ? DumpUse::kRead : DumpUse::kNone;
  }

  s3::Client client_;
  std::string prefix_;
  std::unique_ptr<Storage> folder_;
};

}  // namespace

ReadMark MarkOnS3(const std::string& url, const std::stop_token& stop) {
  auto mark = std::make_shared<Mark>(s3::ParseUrl(url));
  try {
    if (!mark->Place(stop)) return {};
    return {mark};
  } catch (const Error& error) {
    if (error.reason() != Reason::kStorageFailed) throw;
    spdlog::debug("{}", error.what());
  }
  return {nullptr, fmt::format("A prune cannot tell that the dump is being read, because the store "
                               "refused a mark; allow s3:PutObject and s3:DeleteObject on */{}*.",
                               kMarkPrefix)};
}

std::unique_ptr<DumpLock> OpenS3DumpLock(const std::string& url, const std::stop_token& stop) {
  return std::make_unique<S3DumpLock>(s3::ParseUrl(url), stop);
}

}  // namespace headroom
