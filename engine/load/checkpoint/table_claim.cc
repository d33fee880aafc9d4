#include "engine/load/checkpoint/table_claim.h"

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/base/locate.h"
#include "engine/load/checkpoint/checkpoint.h"
#include "engine/sql/catalog/keys.h"
#include "engine/storage/checksum.h"

namespace headroom {
namespace {

// It is long enough for the server to notice that an attempt was killed.
constexpr std::chrono::seconds kClaimPatience(3);

}  // namespace

// Each of TiDB's named locks takes a session of its own inside the server.
TableClaim::TableClaim(Attempt& attempt, ServerLink& link, const ImportRun& run,
                       std::vector<TableName> tables, bool is_alone)
    : attempt_(attempt),
      link_(link),
      run_(run),
      tables_(std::move(tables)),
      is_alone_(is_alone),
      uses_rows_(link.traits().has_instances || !link.HasNamedLocks()) {
  std::ranges::sort(tables_);
}

// Whoever has all the tables takes the run's lock too. So an attempt that finds that taken has a
// sibling, which keeps the others out.
void TableClaim::Take() {
  if (taken_ || tables_.empty() || attempt_.request().import.dry_run) return;
  if (uses_rows_) {
    if (!HasCheckpointTables(link_.control(), link_.dialect(), run_)) return;
    row_locker_ = link_.ConnectAside(attempt_.stop());
    row_locker_->Execute("SET SESSION innodb_lock_wait_timeout = 1");
  }
  link_.server().LimitSilence(uses_rows_ ? *row_locker_ : link_.control(), kLongestSilence);
  const NameCase name_case(link_.control());
  std::vector<std::string> names;
  names.reserve(tables_.size());
  for (const TableName& table : tables_)
    names.push_back(Checksum::Of("claim " + name_case.Fold(table).Quoted()));
  const std::vector<std::string> of_run = {
      Checksum::Of(run_.fingerprint + run_.run_id + QuoteNames(names))};

  for (const auto deadline = std::chrono::steady_clock::now() + kClaimPatience;;) {
    const size_t busy = TryLock(names);
    if (busy == names.size() && TryLock(of_run) == 1) break;
    UnlockAll();
    const bool has_sibling = !is_alone_ && TryLock(of_run) == 0;
    UnlockAll();
    if (has_sibling) break;
    if (std::chrono::steady_clock::now() > deadline) {
      const std::string name = tables_[busy % names.size()].Display();
      throw Located(
          {Reason::kLockTimeout,
           "another import is at work on {}, so this one has changed nothing; let that one end",
           name},
          {name});
    }
    Sleep(std::chrono::milliseconds(50), attempt_.stop());
    ThrowIfStopped(attempt_.stop());
  }
  taken_ = true;
}

size_t TableClaim::TryLock(const std::vector<std::string>& names) {
  for (size_t at = 0; at < names.size(); ++at) {
    try {
      if (uses_rows_) {
        if (held_.empty()) row_locker_->Execute("BEGIN");
        row_locker_->Execute(
            fmt::format("INSERT INTO {} (id, file, rows_done) VALUES ('{}', -1, 0)",
                        run_.FilesTable().Quoted(), names[at]));
      } else if (link_.control().Integer(
                     fmt::format("SELECT GET_LOCK('headroom:{}', 0)", names[at])) != 1) {
        return at;
      }
    } catch (const SqlError& error) {
      if (error.reason() != Reason::kLockTimeout) throw;
      return at;
    }
    held_.push_back(names[at]);
  }
  return names.size();
}

void TableClaim::UnlockAll() {
  if (uses_rows_) row_locker_->Execute("ROLLBACK");
  for (const std::string& name : std::exchange(held_, {})) {
    if (!uses_rows_) link_.control().Execute(fmt::format("DO RELEASE_LOCK('headroom:{}')", name));
  }
}

}  // namespace headroom
