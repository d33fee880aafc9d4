#include "engine/dump/object_dumps.h"

#include "engine/format/layout.h"

namespace headroom {
namespace {

// The server hides these from an account without the privilege, and gives no error.
void NoteWhatIsHidden(JobContext& context, Connection& connection) {
  if (!context.traits().stored_programs) return;
  std::string grants;
  connection.Query("SHOW GRANTS",
                   [&](const Row& row) { grants += row[0].substr(0, row[0].find(" ON ")); });
  if (Contains(grants, "ALL PRIVILEGES") ||
      (Contains(grants, "TRIGGER") && Contains(grants, "EVENT") && Contains(grants, "EXECUTE"))) {
    return;
  }
  context.tracker().Note(
      "The account may not see all triggers, events and routines, so any such are left out; grant "
      "it "
      "TRIGGER, EVENT and EXECUTE.");
}

}  // namespace

std::vector<DumpedObject> DumpObjects(JobContext& context, PackedWriter& writer,
                                      const std::vector<Object>& objects) {
  // A stored program keeps the bytes of the client that made it, unless they are converted.
  Connection& connection = context.control();
  connection.Execute("SET SESSION character_set_results = utf8mb4");
  std::vector<DumpedObject> dumped;
  std::vector<std::string> unreadable;
  for (const Object& object : objects) {
    const std::optional<ObjectDefinition> definition =
        ReadDefinition(connection, context.dialect(), object);
    if (!definition) {
      unreadable.push_back(object.Display());
      continue;
    }
    writer.Open(ObjectFileName(object));
    dumped.push_back({object, writer.Finish(ObjectFileText(object, *definition)),
                      definition->settings, definition->last_value});
  }
  connection.Execute("SET SESSION character_set_results = binary");
  if (!unreadable.empty()) {
    context.tracker().Note(
        fmt::format("Left out, because the account may not read their definitions: {}. Grant it "
                    "SHOW VIEW, and for "
                    "routines SELECT on *.*.",
                    ListSome(unreadable)));
  }
  NoteWhatIsHidden(context, connection);
  return dumped;
}

}  // namespace headroom
