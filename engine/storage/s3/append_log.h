#pragma once

#include <map>
#include <mutex>
#include <string>

#include "engine/storage/s3/lease.h"

namespace headroom::s3 {

// Appends to S3 objects. An object cannot grow, so what is appended to one goes into numbered
// objects beside it. The newest is written anew at each Flush(), until it is full or the
// bucket refuses that. It is safe for
// concurrent use.
class AppendLog {
 public:
  AppendLog(Client& client, Lease& lease) : client_(client), lease_(lease) {}
  // Flushes, if it can.
  ~AppendLog();

  void Append(const std::string& key, std::string_view bytes);
  void Flush();
  // Removes all that was appended to `key`, from the end.
  void Remove(const std::string& key);

 private:
  struct Tail {
    std::string key;
    int64_t number = 0;
    std::string text;
    bool is_stored = true;
  };

  Request RequestFor(const Tail& tail) const;
  void Store(Tail& tail);

  Client& client_;
  Lease& lease_;
  std::mutex mutex_;
  std::map<std::string, Tail> tails_;
  bool may_replace_ = true;
};

}  // namespace headroom::s3
