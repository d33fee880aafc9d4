#include "engine/storage/s3/folder.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "engine/base/clock.h"
#include "engine/base/error.h"
#include "engine/base/pulse.h"
#include "engine/memory/cgroup.h"
#include "engine/sizing/costs.h"
#include "engine/storage/s3/append_log.h"
#include "engine/storage/s3/listing.h"
#include "engine/storage/s3/object_reader.h"
#include "engine/storage/s3/object_writer.h"
#include "engine/storage/s3/pieces.h"

namespace headroom::s3 {
namespace {

bool IsHidden(std::string_view name) { return name.starts_with('.'); }

// An account may be allowed to list only below the path.
bool IsKnownToExist(Client& client, const std::string& key) {
  try {
    return IsListed(client, key);
  } catch (const Error& error) {
    if (error.reason() != Reason::kStorageFailed) throw;
    return false;
  }
}

// The state that a folder has while it is locked.
struct LockState {
  LockState(Client& client, const std::string& lock_key)
      : lease(client, lock_key), append_log(client, lease) {}

  // The workers meet a lasting failure by themselves.
  void Keep(const std::stop_token& stop) {
    while (Sleep(Lease::kRenewalPeriod, stop)) {
      try {
        lease.Renew();
        append_log.Flush();
      } catch (const std::exception& error) {
        spdlog::debug("{}", error.what());
      }
    }
  }

  Lease lease;
  AppendLog append_log;
  std::jthread keeper;
};

class Folder final : public Storage {
 public:
  Folder(std::shared_ptr<Client> client, std::string prefix)
      : client_(std::move(client)), prefix_(std::move(prefix)) {}

  ~Folder() override {
    if (!lock_state_) return;
    // A renewal that is under way should end first, or it could land after the lease is given up.
    // But not one that waits out an outage.
    lock_state_->keeper.request_stop();
    const std::jthread deadline([this](const std::stop_token& stop) {
      if (Sleep(Lease::kRenewalPeriod, stop)) client_->Stop();
    });
    lock_state_.reset();
  }

  std::string location() const override { return client_->Display(prefix_); }
  Bytes read_cost() const override { return kS3RangeBytes + kS3ConnectionCost; }
  Bytes write_cost() const override { return kS3PartBytes + kS3ConnectionCost; }

  std::map<std::string, Bytes, std::less<>> List() const override {
    std::map<std::string, Bytes, std::less<>> files;
    ListWithinMemory([&](const Entry& entry) {
      if (!entry.key.ends_with('/')) files[NameOf(entry)] += entry.size;
    });
    return files;
  }

  // The pieces of a hidden file are listed in a row.
  void ForEachName(const std::function<void(const std::string&)>& take) const override {
    std::string last;
    ListEntries(*client_, prefix_, [&](const Entry& entry) {
      if (!entry.key.ends_with('/') && std::exchange(last, NameOf(entry)) != NameOf(entry))
        take(last);
    });
  }

  std::vector<std::unique_ptr<Storage>> Subfolders() const override {
    std::vector<std::unique_ptr<Storage>> folders;
    ListWithinMemory([&](const Entry& entry) {
      if (entry.key.ends_with('/')) folders.push_back(std::make_unique<Folder>(client_, entry.key));
    });
    return folders;
  }

  std::optional<std::time_t> WrittenAt(const std::string& name) const override {
    const HttpReply reply = Head(*client_, prefix_ + name);
    return reply.status == 200 ? reply.TimeIn("last-modified") : std::nullopt;
  }

  std::optional<uint64_t> Revision(const std::string& name) const override {
    const HttpReply reply = Head(*client_, prefix_ + name);
    const std::string tag = ValueOf(reply.headers, "etag");
    if (reply.status != 200 || tag.empty()) return std::nullopt;
    return std::hash<std::string>()(tag);
  }

  std::unique_ptr<Source> Open(const std::string& name) const override {
    std::vector<std::string> keys;
    if (IsHidden(name)) keys = PiecesOf(*client_, prefix_ + name);
    keys.insert(keys.begin(), prefix_ + name);
    return ReadObjects(client_, std::move(keys));
  }

  bool TryLockAs(std::string_view lock_file) override {
    if (lock_state_) return true;
    auto lock_state = std::make_unique<LockState>(*client_, prefix_ + std::string(lock_file));
    if (!lock_state->lease.Acquire()) return false;
    lock_state->keeper = std::jthread(std::bind_front(&LockState::Keep, lock_state.get()));
    lock_state_ = std::move(lock_state);
    return true;
  }

  // Hidden files are small and soon replaced, which other storage classes charge for.
  std::unique_ptr<Sink> Create(const std::string& name) override {
    const Settings& settings = client_->settings();
    Values headers = settings.new_object_headers;
    if (!settings.storage_class.empty() && !IsHidden(name) &&
        std::ranges::count(kDescribingFiles, name) == 0)
      headers["x-amz-storage-class"] = settings.storage_class;
    return WriteObject(*client_, Held().lease, prefix_ + name,
                       prefix_ + std::string(kPartialPrefix) + name, std::move(headers));
  }

  void Append(const std::string& name, std::string_view bytes) override {
    Held().append_log.Append(prefix_ + name, bytes);
  }

  void Remove(const std::string& name) override {
    if (name.starts_with(kPartialPrefix)) {
      AbortUploads(*client_, Held().lease, prefix_ + name.substr(kPartialPrefix.size()));
    } else if (IsHidden(name)) {
      Held().append_log.Remove(prefix_ + name);
    }
    try {
      client_->Send(
          Held().lease.Guard({.action = "remove", .method = "DELETE", .key = prefix_ + name}));
    } catch (const Forbidden&) {
      // An upload's marker does no harm, and an account that may not delete is refused even what
      // is not there.
      if (!name.starts_with(kPartialPrefix) && IsListed(*client_, prefix_ + name)) throw;
    }
    Pulse();
  }

  // An object is durable once it is there.
  void Sync() override {
    if (lock_state_) lock_state_->append_log.Flush();
  }

 private:
  std::string NameOf(const Entry& entry) const {
    const std::string_view name = std::string_view{entry.key}.substr(prefix_.size());
    return std::string(IsHidden(name) ? WholeOf(name) : name);
  }

  // A wrong prefix may hold any number of objects. No dump that fits the job has so many.
  void ListWithinMemory(const std::function<void(const Entry&)>& take) const {
    constexpr Bytes kEntryBytes = 112;
    static const std::optional<Bytes> kMemory = ReadCgroupLimits().memory;
    Bytes held = 0;
    ListEntries(*client_, prefix_, [&](const Entry& entry) {
      held += kEntryBytes + std::ssize(entry.key);
      if (kMemory && held > *kMemory / 4) {
        throw Error(Reason::kMemoryLimitTooSmall,
                    "{} holds more objects than the job's memory can list; check the prefix, or "
                    "raise the limit",
                    location());
      }
      take(entry);
    });
  }

  LockState& Held() {
    if (!lock_state_)
      throw Error(Reason::kInternalError, "{} is changed without its lock", location());
    return *lock_state_;
  }

  std::shared_ptr<Client> client_;
  std::string prefix_;  // It is empty or ends in a slash.
  std::unique_ptr<LockState> lock_state_;
};

}  // namespace

std::string PrefixOf(const Url& url) {
  const std::string path = url.path.substr(0, url.path.find_last_not_of('/') + 1);
  return path.empty() ? "" : path + "/";
}

std::unique_ptr<Storage> OpenFolder(const Url& url, const std::stop_token& stop) {
  return std::make_unique<Folder>(std::make_shared<Client>(url, stop), PrefixOf(url));
}

Input OpenObjectOrFolder(const Url& url, const std::stop_token& stop) {
  const auto client = std::make_shared<Client>(url, stop);
  if (!url.path.empty() && !url.path.ends_with('/')) {
    const HttpReply object = Head(*client, url.path);
    // This gets the reason for the refusal.
    if (object.status == 403 && IsKnownToExist(*client, url.path))
      ReadAll(*ReadObjects(client, {url.path}), url.path, 0);
    if (object.status == 200) {
      const size_t name = url.path.rfind('/') + 1;
      return {std::make_unique<Folder>(client, url.path.substr(0, name)), url.path.substr(name),
              ParseInteger(ValueOf(object.headers, "content-length")).value_or(0)};
    }
  }
  return {std::make_unique<Folder>(client, PrefixOf(url))};
}

}  // namespace headroom::s3
