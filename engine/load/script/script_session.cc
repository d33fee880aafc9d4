#include "engine/load/script/script_session.h"

#include <re2/re2.h>

#include <algorithm>

#include "engine/load/checkpoint/table_lock.h"
#include "engine/load/objects/object_ddl.h"
#include "engine/load/plan/definitions/collations.h"
#include "engine/load/script/script_checkpoint.h"
#include "engine/sizing/retry.h"
#include "engine/source/sqlfile/settings.h"
#include "engine/sql/dialect/in_database.h"
#include "engine/sql/syntax/definitions.h"

namespace headroom {
namespace {

constexpr int64_t kSpoiled = -1;  // It stands in place of a count of rows.

}  // namespace

ScriptSession::ScriptSession(Attempt& attempt, ServerLink& link, Loader& loader,
                             const TableCheckpoint* checkpoint, std::atomic<int64_t>& position)
    : attempt_(attempt),
      link_(link),
      loader_(loader),
      checkpoint_(checkpoint),
      position_(position) {
  // A statement's every value may give a warning that means nothing.
  TrySet(connection(), "max_error_count = 65535");
}

void ScriptSession::Adopt(const SessionVariables& wanted) {
  if (wanted == adopted_) return;
  for (const auto& [name, value] : adopted_) {
    if (wanted.contains(name) || link_.server().IsSetByUser(name)) continue;
    const std::string& zone = attempt_.request().import.source_time_zone;
    TrySet(connection(),
           name + " = " + (name == kTimeZone && !zone.empty() ? QuoteString(zone) : "DEFAULT"));
  }
  for (const auto& [name, value] : wanted) {
    const auto found = adopted_.find(name);
    if ((found == adopted_.end() || found->second != value) && !link_.server().IsSetByUser(name))
      Set(name, value);
  }
  adopted_ = wanted;
}

// Another kind of server lacks some modes, collations and variables, and does without them.
void ScriptSession::Set(const std::string& name, const std::string& value) {
  if (name == kSqlMode) return SetKnownModes(connection(), value);
  if (name != kCollation && name != kClientCharset) {
    const bool is_number = name != kTimeZone && RE2::FullMatch(value, R"(\d+(\.\d+)?)");
    TrySet(connection(), fmt::format("{} = {}", name, is_number ? value : QuoteString(value)));
    return;
  }
  connection().Execute(fmt::format("SET SESSION {} = {}",
                                   name == kCollation ? "character_set_connection" : kClientCharset,
                                   QuoteString(CharsetOfCollation(value))));
  if (Contains(value, "_"))
    TryValue(connection(), name, MapCollation(value, attempt_.request().import.collations));
}

void ScriptSession::RunDdlOnce(int64_t step, const TableName& name, const Cost& cost,
                               const std::function<int64_t()>& definition_hash,
                               const std::function<void()>& act) {
  const auto ticket = loader_.session().Admit(cost);
  if (checkpoint_ == nullptr) return act();
  WithLock([&] {
    const bool was_begun = PositionWithin(step) == position_;
    if (was_begun) AwaitDdl(attempt_, link_, connection(), name);
    const int64_t seen = definition_hash();
    if (!was_begun || seen == checkpoint_->ReadPosition(connection(), kDefinitionSlot)) {
      Record(PositionWithin(step), seen);
      try {
        act();
      } catch (const Error& error) {
        // The user may now repair the table, which the next attempt must not take for this step.
        if (OutcomeOf(error.reason()) == Outcome::kFailed &&
            error.reason() != Reason::kQuotaExceeded)
          Record(PositionAfter(step - 1));
        throw;
      }
    }
    Record(PositionAfter(step));
  });
}

void ScriptSession::Load(ScriptEntry& entry, const Table& table, int64_t first, int64_t last,
                         const Cost& cost, const std::function<Duplicates()>& send_rows) try {
  const auto ticket = loader_.session().Admit(cost);
  const auto send = [&] {
    const InDatabase in_database(connection(), link_.dialect(), table.name.database);
    return send_rows();
  };
  if (table.transactional || checkpoint_ == nullptr) {
    connection().Execute("START TRANSACTION");
    Advance(PositionAfter(last));
    const Duplicates duplicates = send();
    if (checkpoint_ != nullptr)
      TableCheckpoint(checkpoint_->run(), entry.source.name, entry.load_name)
          .AddDuplicates(connection(), 0, duplicates);
    connection().Execute("COMMIT");
    entry.duplicates += duplicates;
    return;
  }
  WithLock([&] {
    Record(PositionWithin(first), CountRows(table));
    try {
      send();
    } catch (const Error& error) {
      // The changed row stays in the table, and the next attempt would count it as loaded.
      if (error.reason() == Reason::kRowRejected) Record(PositionWithin(first), kSpoiled);
      throw;
    }
    Record(PositionAfter(last));
  });
} catch (Error& error) {
  error.Locate({table.name.Display()});
  throw;
}

// It is still the piece's turn once it has committed, so no other thread has the entries.
void ScriptSession::LoadAhead(std::span<const RowsAhead> all, const Lanes::AwaitTurn& await_turn) {
  Adopt(all.front().run->settings);
  connection().Execute("START TRANSACTION");
  std::vector<int64_t> adjusted;
  for (const auto& [entry, mapping, run] : all) {
    const InDatabase in_database(connection(), link_.dialect(), mapping->table.name.database);
    adjusted.push_back(
        run->rows.Send(connection(), *mapping, link_.insert_values()).adjusted_values);
  }
  await_turn();
  Advance(PositionAfter(all.back().run->rows.last_step()));
  connection().Execute("COMMIT");
  for (size_t i = 0; i < all.size(); ++i) all[i].entry->adjusted_values += adjusted[i];
}

// A table without transactions takes a statement's rows in their order, and keeps those before a
// kill.
void ScriptSession::Recount(const Table& table, int64_t step) {
  WithLock([&] {
    const int64_t before = checkpoint_->ReadPosition(connection(), kDefinitionSlot);
    if (before == kSpoiled) {
      throw Error(Reason::kRowRejected,
                  "{} has no transactions, and so may hold the rows that it rejected; import it "
                  "alone, with a filter and ifExists Truncate, and then run this import again",
                  table.name.Display());
    }
    const int64_t added = CountRows(table) - before;
    Record(PositionAfter(step - 1 + std::max<int64_t>(added, 0)));
  });
}

void ScriptSession::WithLock(const std::function<void()>& step) {
  WithTableLock(attempt_, link_, loader_, *checkpoint_, step);
}

void ScriptSession::RequireUnmoved() {
  if (checkpoint_ != nullptr && checkpoint_->ReadPosition(connection(), kPositionSlot) != position_)
    throw CheckpointMoved{};
}

void ScriptSession::Advance(int64_t position) {
  if (position == position_) return RequireUnmoved();
  if (checkpoint_ != nullptr &&
      !checkpoint_->TryAdvance(connection(), kPositionSlot, position_, position))
    throw CheckpointMoved{};
  position_ = position;
}

void ScriptSession::Record(int64_t position, int64_t definition_hash) {
  connection().Execute("START TRANSACTION");
  Advance(position);
  if (position % 2 == 1) checkpoint_->SetPosition(connection(), kDefinitionSlot, definition_hash);
  connection().Execute("COMMIT");
}

int64_t ScriptSession::CountRows(const Table& table) {
  return connection().Integer("SELECT COUNT(*) FROM " + table.name.Quoted());
}

ScriptSessions::ScriptSessions(Attempt& attempt, ServerLink& link, Loaders& loaders,
                               const TableCheckpoint* checkpoint, LaneFailures& failures)
    : attempt_(attempt),
      link_(link),
      loaders_(loaders),
      checkpoint_(checkpoint),
      sessions_(link.plan().threads),
      lanes_(link, loaders, failures) {
  if (checkpoint != nullptr)
    position_ = checkpoint->ReadPosition(first().connection(), kPositionSlot);
}

ScriptSession& ScriptSessions::At(int lane) {
  std::unique_ptr<ScriptSession>& session = sessions_[lane];
  if (session) return *session;
  Loader& loader = loaders_.At(lane);
  if (lane == 0) loader.session().MakeIndispensable();
  session = std::make_unique<ScriptSession>(attempt_, link_, loader, checkpoint_, position_);
  return *session;
}

void ScriptSessions::CloseLanes() {
  lanes_.Drain();
  std::fill(sessions_.begin() + 1, sessions_.end(), nullptr);
  loaders_.CloseFrom(1);
}

}  // namespace headroom
