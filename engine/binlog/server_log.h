#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/binlog/segment.h"
#include "engine/sql/server.h"

namespace headroom::binlog {

// Where an archive goes on in a server's log.
struct Start {
  std::string file;
  uint64_t offset = kMagic.size();
  bool begins_chain = false;
  std::string gap;  // It says why, unless the archive is empty.
};

// The binary log of one server, which is read as a replica reads it.
class ServerLog {
 public:
  // Throws kUnsupportedServer if it has no log that holds all of its changes.
  ServerLog(Server& server, Bytes largest_event, std::stop_token stop);

  Numbering numbering() const { return numbering_; }
  const std::string& identity() const { return identity_; }
  bool is_replica() const { return server_.dialect().traits().topology.has_source; }
  Connection& control() { return *control_; }

  Instant Now();
  Position End();

  // Returns where the transactions that follow `last` are, or else where a new chain begins. Throws
  // kSourceChanged if this is another server that has yet to get them all.
  Start FindStart(const std::optional<Segment>& last);
  Start NewChain(std::string gap);

  // Calls `take` with each event from there on, until it returns false. Unless it `follows`, it
  // returns at the log's end. Otherwise a heartbeat comes in each second without an event.
  void Read(const Start& start, bool follows, const std::function<bool(std::string_view)>& take);

 private:
  struct File {
    std::string name;
    uint64_t size = 0;
  };

  struct Head {
    Instant made_at;
    Position before;
  };

  std::vector<File> ListFiles();
  Head ReadHead(const std::string& file);
  Start FindByGtid(const std::vector<File>& files, const Segment& last);

  const Server& server_;
  Bytes largest_event_;
  std::stop_token stop_;
  std::unique_ptr<Connection> control_;
  Numbering numbering_ = Numbering::kMariadbGtids;
  std::string identity_;
};

}  // namespace headroom::binlog
