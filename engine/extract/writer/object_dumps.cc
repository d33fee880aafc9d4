#include "engine/extract/writer/object_dumps.h"

#include "engine/dumpfile/layout.h"
#include "engine/sql/catalog/grants.h"

namespace headroom {
namespace {

// The server hides these from an account without the privilege, and gives no error.
void NoteWhatIsHidden(Attempt& attempt, ServerLink& link,
                      const std::vector<std::string>& databases) {
  if (!link.traits().stored_programs) return;
  const Grants grants(link.control());
  std::vector<std::string> unsure;
  for (const std::string& database : databases) {
    if (!grants.Has("TRIGGER", database) || !grants.Has("EVENT", database) ||
        !(grants.Has("EXECUTE", database) || grants.Has("SELECT"))) {
      unsure.push_back(database);
      attempt.tracker().Omit({kOmittedPrograms, database, "the account may not see them all"});
    }
  }
  if (unsure.empty()) return;
  attempt.tracker().Note(
      fmt::format("The account may not see all triggers, events and routines of {}, so any such "
                  "are left out; grant it "
                  "TRIGGER, EVENT and EXECUTE.",
                  ListSome(unsure)));
}

}  // namespace

std::vector<DumpedObject> DumpObjects(Attempt& attempt, ServerLink& link, PackedWriter& writer,
                                      const Catalog& catalog, Connection* holder) {
  if (attempt.request().dump.content != Content::kData)
    NoteWhatIsHidden(attempt, link, catalog.databases);
  if (catalog.objects.empty()) return {};
  // The control connection is at the snapshot where there is a history. Elsewhere it may be in a
  // transaction still, which would keep a lock on each sequence.
  const auto aside =
      link.dialect().history() == nullptr ? link.ConnectAside(attempt.stop()) : nullptr;
  Connection& connection = aside ? *aside : link.control();
  // A stored program keeps the bytes of the client that made it, unless they are converted.
  const auto set_results = [&](std::string_view charset) {
    const std::string statement = fmt::format("SET SESSION character_set_results = {}", charset);
    connection.Execute(statement);
    if (holder != nullptr) holder->Execute(statement);
  };
  set_results("utf8mb4");
  std::vector<DumpedObject> dumped;
  std::vector<std::string> unreadable;
  for (const Object& object : catalog.objects) {
    const bool opens_table = object.kind == ObjectKind::kTrigger && holder != nullptr;
    const std::optional<ObjectDefinition> definition =
        ReadDefinition(opens_table ? *holder : connection, link.dialect(), object);
    if (!definition) {
      unreadable.push_back(object.Display());
      attempt.tracker().Omit(object.Omitted("the account may not read its definition"));
      continue;
    }
    writer.Open(ObjectFileName(object));
    dumped.push_back({object, writer.Finish(ObjectFileText(object, *definition)),
                      definition->settings, definition->last_value});
  }
  set_results("binary");
  if (!unreadable.empty()) {
    attempt.tracker().Note(
        fmt::format("Left out, because the account may not read their definitions: {}. Grant it "
                    "SHOW VIEW, and for "
                    "routines SELECT on *.*.",
                    ListSome(unreadable)));
  }
  return dumped;
}

std::vector<DumpedAccount> DumpAccounts(Attempt& attempt, ServerLink& link, PackedWriter& writer) {
  // Not in the control connection's transaction, whose lock would hold up every GRANT.
  const auto connection = link.ConnectAside(attempt.stop());
  std::vector<DumpedAccount> dumped;
  const std::vector<Account> accounts = ListAccounts(*connection);
  for (const Account& account : accounts) {
    const std::vector<std::string> statements = ReadAccount(*connection, account, accounts);
    if (statements.empty()) {
      attempt.tracker().Omit({kOmittedAccount, account.Display(), "the server ignores it"});
      attempt.tracker().Note(fmt::format(
          "The account {} is left out, because the server ignores it.", account.Display()));
      continue;
    }
    writer.Open(AccountFileName(account));
    dumped.push_back({account, writer.Finish(AccountFileText(statements))});
  }
  return dumped;
}

}  // namespace headroom
