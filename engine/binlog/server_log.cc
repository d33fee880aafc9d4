#include "engine/binlog/server_log.h"

#include <algorithm>
#include <limits>
#include <random>

#include "engine/binlog/events/walker.h"
#include "engine/sizing/quantity.h"

namespace headroom::binlog {
namespace {

constexpr unsigned kCannotSendLog = 1236;
constexpr unsigned kPacketTooLarge = 2020;

// A server ends the older of two readers with one ID. Real replicas have low ones.
uint32_t RandomReplicaId() { return std::random_device()() | 0x8000'0000U; }

template <typename Step>
auto NeedingGrants(const Step& step) try {
  return step();
} catch (const SqlError& error) {
  if (error.reason() != Reason::kAccessDenied) throw;
  throw Error(Reason::kAccessDenied,
              "cannot read the binary log: {}; grant the account REPLICATION SLAVE and REPLICATION "
              "CLIENT on *.*",
              error.what());
}

}  // namespace

ServerLog::ServerLog(Server& server, Bytes largest_event, std::stop_token stop)
    : server_(server),
      largest_event_(largest_event),
      stop_(std::move(stop)),
      control_(server.Connect(kMiB, stop_)) {
  if (server.dialect().history() != nullptr) {
    throw Error(Reason::kUnsupportedServer,
                "{} has no binary log to archive, and needs none within its GC window: dump the "
                "moment that you want with snapshot (--snapshot), and raise tidb_gc_life_time to "
                "reach further back",
                server.dialect().name());
  }
  server.LookForSource(*control_);
  const Topology& topology = server.dialect().traits().topology;
  if (!topology.logs) {
    throw Error(Reason::kUnsupportedServer,
                "the server has no binary log; start it with log_bin and binlog_format=ROW");
  }
  if ((topology.has_source || topology.galera) && !topology.logs_replicated) {
    throw Error(Reason::kUnsupportedServer,
                "the server's binary log lacks what it replicates; start it with "
                "log_slave_updates, or archive its source");
  }
  const std::vector<std::string> status =
      NeedingGrants([&] { return control_->FirstRow(server.dialect().BinlogStatusQuery()); });
  if (!status.at(2).empty() || !status.at(3).empty()) {
    throw Error(Reason::kUnsupportedServer,
                "the server's binary log leaves out some databases, and with them some changes of "
                "the others; start it without binlog_do_db and binlog_ignore_db");
  }
  identity_ = ReadServerIdentity(*control_);
  if (server.dialect().name() != kMysql) return;
  const std::vector<std::string> row = control_->FirstRow("SELECT @@server_uuid, @@gtid_mode");
  identity_ = row.at(0);
  numbering_ = row.at(1) == "ON" ? Numbering::kMysqlGtids : Numbering::kFiles;
}

Instant ServerLog::Now() {
  return Instant(std::chrono::microseconds(
      control_->Integer("SELECT CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED)")));
}

Position ServerLog::End() {
  const BinlogPosition end =
      server_.dialect().ReadBinlogPosition(*control_).value_or(BinlogPosition());
  const std::string text =
      numbering_ == Numbering::kFiles ? end.file + ":" + end.position : end.gtid_set;
  if (const auto position = Position::Parse(numbering_, text)) return *position;
  throw Error(Reason::kUnsupportedServer, "the server's position \"{}\" is of no known form",
              Abbreviate(text, 200));
}

std::vector<ServerLog::File> ServerLog::ListFiles() {
  std::vector<File> files;
  control_->Query("SHOW BINARY LOGS", [&](const Row& row) {
    files.push_back({std::string(row[0]), static_cast<uint64_t>(row.Integer(1))});
  });
  if (files.empty()) throw Error(Reason::kSourceChanged, "the server lists no binary log");
  return files;
}

ServerLog::Head ServerLog::ReadHead(const std::string& file) {
  Head head{.before = Position(numbering_)};
  Visitor nobody;
  Walker walker(numbering_, largest_event_, nobody);
  walker.MoveTo(file, kMagic.size());
  Read({file}, /*follows=*/false, [&](std::string_view bytes) {
    const Event event = walker.Take(bytes);
    if (event.type == Type::kFormat) head.made_at = Instant(std::chrono::seconds(event.seconds));
    if (event.type != Type::kPreviousGtids && event.type != Type::kGtidList) return true;
    head.before = Position::Listed(event);
    return false;
  });
  return head;
}

Start ServerLog::NewChain(std::string gap) {
  return {.file = ListFiles().front().name, .begins_chain = true, .gap = std::move(gap)};
}

Start ServerLog::FindStart(const std::optional<Segment>& last) {
  if (!last) return NewChain("");
  if (last->to.numbering() != numbering_)
    return NewChain("the server now numbers its transactions in another way");
  const std::vector<File> files = ListFiles();
  const Cursor& cursor = last->end;
  if (cursor.server == identity_) {
    const auto file = std::ranges::find(files, cursor.file, &File::name);
    const bool is_there = file != files.end();
    if (is_there && cursor.offset <= file->size &&
        ReadHead(file->name).made_at == cursor.file_time) {
      // The protocol has 32 bits for it. What comes before is passed over as known.
      const bool can_seek = cursor.offset <= std::numeric_limits<uint32_t>::max();
      return {file->name, can_seek ? cursor.offset : kMagic.size()};
    }
    if (is_there || TransactionId::InFile(files.back().name, 0).number <
                        TransactionId::InFile(cursor.file, 0).number)
      return NewChain("the server's log was reset, or lost its end in a crash");
  }
  if (numbering_ != Numbering::kFiles) return FindByGtid(files, *last);
  return NewChain(cursor.server == identity_
                      ? fmt::format("the server purged {} before it was archived", cursor.file)
                      : "this is another server, and only GTIDs could tell where to go on");
}

Start ServerLog::FindByGtid(const std::vector<File>& files, const Segment& last) {
  const Position end = End();
  if (!end.Covers(last.to)) {
    if (!last.to.Covers(end) || !is_replica())
      return NewChain(
          "the server lacks transactions that were archived, as after a failover that lost them");
    throw Error(Reason::kSourceChanged, "the server is a replica that is behind the archive");
  }
  const auto too_late = std::ranges::partition_point(
      files, [&](const File& file) { return last.to.Covers(ReadHead(file.name).before); });
  if (too_late != files.begin()) return {std::prev(too_late)->name};
  return NewChain(fmt::format("the server purged what came before {} before it was archived",
                              files.front().name));
}

void ServerLog::Read(const Start& start, bool follows,
                     const std::function<bool(std::string_view)>& take) try {
  const std::unique_ptr<Connection> connection = server_.Connect(largest_event_ + kKiB, stop_);
  // These say that we know checksums and MariaDB's own events.
  connection->Execute(
      "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', "
      "@master_heartbeat_period = 1000000000, @source_heartbeat_period = 1000000000, "
      "@mariadb_slave_capability = 4");
  NeedingGrants([&] {
    connection->ReadBinlog(start.file, static_cast<uint32_t>(start.offset),
                           follows ? RandomReplicaId() : 0, take);
  });
} catch (const SqlError& error) {
  // The next try finds out whether the log was purged or reset.
  if (error.code() == kCannotSendLog)
    throw Error(Reason::kSourceChanged, "the server cannot send its log: {}", error.what());
  if (error.code() != kPacketTooLarge) throw;
  throw Error(Reason::kRowTooLarge,
              "the binary log has an event of over {}, which is a wide row or a compressed "
              "transaction; raise the job's memory limit by five times what it has beyond that",
              FormatSize(largest_event_));
}

}  // namespace headroom::binlog
