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
    if (databases_.insert(statement.database).second) Charge(kKiB);
  }
  if (statement.verb == Verb::kDropDatabase && Wants(statement.verb)) {
    dropped_databases_.insert(statement.database);
    for (Entry* entry : EntriesIn(statement.database)) Vanish(*entry);
  }
  for (const Thing& thing : statement.things) Note(script, thing);
  if (statement.verb == Verb::kCreateDatabase) Charge(std::ssize(Join(statement.tokens)));
}

void Outline::Charge(Bytes bytes) {
  held_ += bytes;
  if (held_ <= memory_) return;
  throw Error(Reason::kMemoryLimitTooSmall,
              "the job's memory holds no more than the {} tables and other objects up to here; "
              "raise its limit",
              entries_.size());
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
  entry.changed_at = script.step();
  Treatment& treatment = entry.treatment;
  switch (statement.verb) {
    case Verb::kCreate:
      entry.source = thing;
      entry.destination = DestinationOf(thing);
      entry.countable = entry.countable && !entry.created;
      entry.created = true;
      entry.created_at = script.step();
      treatment.defines = wanted;
      if (Entry* table = TableOf(entry)) table->has_trigger = true;
      if (!wanted) treatment.fills = !thing.kind;  // If only with no rows.
      break;
    case Verb::kDrop:
      treatment.defines = true;
      if (Drops(thing, entry.source)) Vanish(entry);
      break;
    case Verb::kAlter:
      treatment.alters = true;
      treatment.destroys = treatment.destroys || statement.destroys;
      if (statement.destroys && Contains(ToLower(Join(statement.tokens)), "partition"))
        entry.countable = false;
      break;
    case Verb::kEmpty:
      entry.size = {};
      [[fallthrough]];
    case Verb::kInsert:
      treatment.fills = true;
      fires_triggers_ = fires_triggers_ || entry.has_trigger;
      if ((statement.verb == Verb::kInsert && statement.insert != "INSERT") ||
          script.settings().InsertsHistory())
        entry.countable = false;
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
  Charge(kEntryCost);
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

std::vector<TableName> Outline::Relations() const {
  std::vector<TableName> names;
  for (const Entry& entry : entries_) {
    if (entry.source.IsRelation()) names.push_back(entry.source.name);
  }
  return names;
}

void Outline::RequireRenamesUsed() const {
  renamer_.RequireAllUsed({databases_.begin(), databases_.end()}, Relations());
}

void Outline::RequireMatches() const {
  const bool has_program = std::ranges::any_of(
      entries_, [](const Entry& entry) { return entry.selected && !entry.source.IsRelation(); });
  headroom::RequireMatches({databases_.begin(), databases_.end()}, Relations(), has_program,
                           filter_, renamer_);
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
