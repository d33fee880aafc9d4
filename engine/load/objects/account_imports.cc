#include "engine/load/objects/account_imports.h"

#include <algorithm>
#include <span>
#include <utility>

#include "engine/dumpfile/layout.h"
#include "engine/load/checkpoint/table_lock.h"

namespace headroom {
namespace {

std::vector<Tokens> StatementsOf(DumpLoader& loader, const DumpedAccount& dumped) {
  return AccountStatementsIn(loader.ReadSchemaFile(dumped.schema), dumped.schema.name);
}

// Returns the server's error, or nothing if it took the statement. The error's words are withheld
// where they may quote a password's hash.
std::optional<SqlError> Refusal(Connection& connection, const Tokens& statement) {
  try {
    connection.Execute(Join(statement));
    return std::nullopt;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed && error.reason() != Reason::kAccessDenied) throw;
    const bool is_secret =
        error.reason() == Reason::kSqlFailed &&
        std::ranges::any_of(statement, [](const Token& token) { return token.Is("IDENTIFIED"); });
    return is_secret ? SqlError(error.code(), "the server refused a statement with its credentials")
                     : error;
  }
}

bool IsAboutMissingObject(const SqlError& error) {
  constexpr unsigned kNoSuchRoutine = 1305;
  return error.code() == kSqlNoSuchTable || error.code() == kNoSuchRoutine;
}

}  // namespace

AccountImports::AccountImports(Attempt& attempt, ServerLink& link, const ImportRun& run,
                               const Renamer& renamer, const Manifest& manifest)
    : attempt_(attempt), link_(link), renamer_(renamer) {
  if (!attempt.request().import.users) {
    if (!manifest.accounts.empty()) {
      attempt.tracker().Note(
          fmt::format("The dump's {} are left out; set users (--users) to create them.",
                      Count(std::ssize(manifest.accounts), "account")));
    }
    return;
  }
  if (manifest.accounts.empty()) {
    throw Error(Reason::kInvalidSpec,
                "the dump holds no accounts; dump with users (--users) too, or import without");
  }
  // The order matters: a rival attempt writes the checkpoint before it creates the account.
  const std::vector<Account> existing = ListAccounts(link.control());
  const std::map<std::string, StoredTable> stored = ReadRun(link.control(), run);
  for (const DumpedAccount& dumped : manifest.accounts) {
    const Entry entry{&dumped,
                      {run, {}, {"", "account " + Checksum::Of(dumped.account.Quoted())}},
                      std::ranges::binary_search(existing, dumped.account)};
    const auto found = stored.find(entry.checkpoint.id());
    if (entry.exists && found == stored.end()) {
      kept_.push_back(dumped.account.Display());
    } else if (!entry.exists || found->second.stage != TableStage::kDone) {
      pending_.push_back(entry);
    }
  }
  if (kept_.empty()) return;
  attempt.tracker().Note(fmt::format(
      "These accounts exist, and keep their passwords and grants: {}.", ListSome(kept_, 10)));
}

std::vector<TableResult> AccountImports::DryRunResults() const {
  std::vector<TableResult> results;
  for (const Entry& entry : pending_)
    results.push_back({"the account " + entry.source->account.Display(), kWouldCreate});
  for (const std::string& account : kept_)
    results.push_back({"the account " + account, kWouldKeep});
  return results;
}

void AccountImports::Check(DumpLoader& loader) const {
  for (const Entry& entry : pending_) StatementsOf(loader, *entry.source);
}

// A user's default role must be there first, so each round creates the accounts that can be created
// by then.
void AccountImports::Create(DumpLoader& loader) {
  for (bool progressed = true; std::exchange(progressed, false);) {
    for (Entry& entry : pending_) {
      if (entry.exists) continue;
      WithTableLock(attempt_, link_, loader, entry.checkpoint,
                    [&] { entry.exists = TryCreate(loader, entry); });
      progressed = progressed || entry.exists;
    }
  }
}

bool AccountImports::TryCreate(DumpLoader& loader, Entry& entry) {
  Connection& connection = loader.connection();
  entry.failures.clear();
  const auto exists = [&] {
    return std::ranges::binary_search(ListAccounts(connection), entry.source->account);
  };
  if (entry.checkpoint.ReadStage(connection) && exists()) return true;  // A rival was first.
  entry.checkpoint.Begin(connection, /*keeps_rows=*/true);
  const auto refusal = Refusal(connection, StatementsOf(loader, *entry.source).front());
  if (!refusal) return true;
  entry.checkpoint.Remove(connection);
  entry.failures = {refusal->what()};
  return false;
}

void AccountImports::Grant(DumpLoader& loader) {
  for (Entry& entry : pending_) {
    if (!entry.exists) continue;
    entry.failures.clear();
    entry.checkpoint.BeginLoading(loader.connection(), {});
    const std::vector<Tokens> statements = StatementsOf(loader, *entry.source);
    for (const Tokens& grant : std::span(statements).subspan(1))
      GrantOne(loader.connection(), entry, grant);
  }
}

void AccountImports::GrantOne(Connection& connection, Entry& entry, Tokens grant) {
  renamer_.RewriteGrant(grant);
  const auto refusal = Refusal(connection, grant);
  if (refusal && IsAboutMissingObject(*refusal)) {
    attempt_.tracker().Omit(
        {kOmittedGrant, entry.source->account.Display(), Abbreviate(refusal->what(), 300)});
    attempt_.tracker().Note(fmt::format("A grant to {} is left out: {}.",
                                        entry.source->account.Display(), refusal->what()));
  } else if (refusal) {
    entry.failures.emplace_back(refusal->what());
  }
}

void AccountImports::Finish() {
  const bool may_skip = attempt_.request().import.skip_unsupported;
  std::vector<std::string> failures;
  std::vector<const TableCheckpoint*> finished;
  for (const Entry& entry : pending_) {
    if (entry.failures.empty() || may_skip) finished.push_back(&entry.checkpoint);
    for (const std::string& failure : entry.failures) {
      attempt_.tracker().Omit({entry.exists ? kOmittedGrant : kOmittedAccount,
                               entry.source->account.Display(), Abbreviate(failure, 300)});
      failures.push_back(
          fmt::format("{}: {}", entry.source->account.Display(), Abbreviate(failure, 300)));
    }
  }
  AdvanceStages(link_.control(), finished, TableStage::kDone);
  if (failures.empty()) return;
  if (!may_skip) {
    throw Error(Reason::kUnsupportedSchema,
                "the data is loaded, but not every account could be created with its grants; fix "
                "that and run the import "
                "again, or go on without them with skipUnsupported (--skip-unsupported): {}",
                ListSome(failures));
  }
  attempt_.tracker().Note(
      fmt::format("Accounts or grants that the server refused: {}.", ListSome(failures)));
}

}  // namespace headroom
