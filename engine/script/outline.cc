#include "engine/script/outline.h"

#include <algorithm>

#include "engine/import/import_survey.h"

namespace headroom {
namespace {

constexpr size_t kMostLeftOut = 20;

// Names are compared, and written into our own statements, as UTF-8.
void RequireReadable(const Settings& settings, const std::string& names) {
  if (settings.IsUtf8() || std::ranges::all_of(names, [](unsigned char c) { return c < 128; }))
    return;
  throw Error(Reason::kUnsupportedDump,
              "a name is not ASCII, and the text here is {}; dump again with "
              "--default-character-set=utf8mb4",
              settings.charset());
}

void Vanish(Entry& entry) {
  entry.created = false;
  entry.size = {};
}

}  // namespace

Outline::Outline(const JobRequest& request, bool ignores_case, Bytes memory)
    : options_(request.import),
      filter_(request.tables),
      renamer_(options_.rename),
      ignores_case_(ignores_case),
      memory_(memory) {}

bool Outline::Wants(Verb verb) const {
  return options_.content != (verb >= Verb::kEmpty ? Content::kSchema : Content::kData);
}

void Outline::Note(const Script& script) {
  const Statement& statement = script.statement();
  for (const std::string& phrase : statement.left_out) {
    if (left_out_.size() < kMostLeftOut) left_out_.insert(phrase);
  }
  if (!statement.database.empty()) {
    RequireReadable(script.settings(), statement.database);
    databases_.insert(statement.database);
  }
  if (statement.verb == Verb::kDropDatabase && Wants(statement.verb)) {
    dropped_databases_.insert(statement.database);
    for (Entry* entry : EntriesIn(statement.database)) Vanish(*entry);
  }
  for (const Thing& thing : statement.things) Note(script, thing);
  if (kEntryCost * static_cast<Bytes>(entries_.size() + databases_.size()) > memory_) {
    throw Error(Reason::kMemoryLimitTooSmall,
                "the file names more than the {} tables and other objects that the job's memory "
                "holds; raise the limit",
                memory_ / kEntryCost);
  }
}

void Outline::Note(const Script& script, const Thing& thing) {
  const Statement& statement = script.statement();
  const bool wanted = Wants(statement.verb);
  if (!wanted && statement.verb != Verb::kCreate) return;
  // Until its CREATE, nothing says which table a trigger is of.
  if (statement.verb == Verb::kDrop && thing.kind == ObjectKind::kTrigger && Find(thing) == nullptr)
    return;
  Entry& entry = Mention(thing);
  if (entry.selected)
    RequireReadable(script.settings(), thing.name.Quoted() + entry.destination.name.Quoted());
  entry.last_step = script.step();
  Treatment& treatment = entry.treatment;
  switch (statement.verb) {
    case Verb::kCreate:
      entry.source = thing;
      entry.destination = DestinationOf(thing);
      entry.countable = entry.countable && !entry.created;
      entry.created = true;
      entry.created_at = script.step();
      treatment.defines = wanted;
      if (!wanted) treatment.fills = !thing.kind;  // If only with no rows.
      break;
    case Verb::kDrop:
      treatment.defines = true;
      if (Drops(thing, entry.source)) Vanish(entry);
      break;
    case Verb::kAlter:
      treatment.alters = true;
      treatment.destroys = treatment.destroys || statement.destroys;
      entry.countable = entry.countable && !statement.destroys;
      break;
    case Verb::kEmpty:
      entry.size = {};
      [[fallthrough]];
    case Verb::kInsert:
      treatment.fills = true;
      entry.countable = entry.countable && (statement.insert.empty() || statement.insert == "INSERT");
      break;
    default:
      treatment.alters = true;
  }
}

Entry& Outline::Mention(const Thing& source) {
  Entry*& entry = by_source_[KeyOf(source)];
  if (entry != nullptr) return *entry;
  entry = &entries_.emplace_back(
      Entry{entries_.size(), source, DestinationOf(source), IsSelected(source)});
  databases_.insert(source.name.database);
  if (!entry->selected) return *entry;
  RequireRoomFor(entry->destination.name, {.schema = options_.checkpoint_schema});
  if (!destinations_.insert(KeyOf(entry->destination)).second) {
    throw Error(Reason::kInvalidSpec, "two tables would both become {}; change the renames",
                entry->destination.Display());
  }
  return *entry;
}

Entry* Outline::Find(const Thing& source) {
  const auto found = by_source_.find(KeyOf(source));
  return found == by_source_.end() ? nullptr : found->second;
}

std::vector<Entry*> Outline::EntriesIn(const std::string& source_database) {
  const Key first = KeyOf({.name = {source_database, ""}});
  std::vector<Entry*> entries;
  for (auto at = by_source_.lower_bound(first);
       at != by_source_.end() && std::get<0>(at->first) == std::get<0>(first); ++at) {
    entries.push_back(at->second);
  }
  return entries;
}

void Outline::RequireMatches() const {
  std::vector<TableName> tables;
  bool has_program = false;
  for (const Entry& entry : entries_) {
    if (entry.source.IsRelation()) tables.push_back(entry.source.name);
    has_program = has_program || (entry.selected && !entry.source.IsRelation());
  }
  headroom::RequireMatches({databases_.begin(), databases_.end()}, tables, has_program, filter_,
                           renamer_);
}

Outline::Key Outline::KeyOf(const Thing& thing) const {
  const auto& [database, name] = thing.name;
  return {ignores_case_ ? ToLower(database) : database,
          thing.IsRelation() ? std::nullopt : thing.kind,
          ignores_case_ || !thing.IsRelation() ? ToLower(name) : name};
}

bool Outline::IsSelected(const Thing& source) const {
  return headroom::IsSelected(source.AsObject(), filter_);
}

Thing Outline::DestinationOf(const Thing& source) const {
  const Object moved = renamer_.Destination(source.AsObject());
  return {source.kind, moved.name, moved.table};
}

}  // namespace headroom
