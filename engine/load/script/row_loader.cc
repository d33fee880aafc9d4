#include "engine/load/script/row_loader.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "engine/base/clock.h"
#include "engine/load/script/wide_values.h"
#include "engine/sizing/json_cost.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

// Every lane is to get several groups.
size_t TablesPerGroup(size_t tables, int lanes) {
  constexpr size_t kMost = 16;
  return std::min(kMost, tables / 4 / lanes);
}

}  // namespace

RowLoader::RowLoader(const Parts& parts, OnRows on_rows)
    : attempt_(parts.attempt),
      link_(parts.link),
      outline_(parts.outline),
      script_(parts.script),
      catalog_(parts.catalog),
      on_rows_(std::move(on_rows)),
      statement_bytes_(
          std::min(parts.loaders.At(0).statement_bytes(), link_.max_allowed_packet() / 4)),
      row_bytes_(std::min(link_.plan().buffer_bytes, link_.max_allowed_packet() / 4)),
      group_tables_(TablesPerGroup(parts.outline.entries().size(), link_.plan().threads)),
      scratch_(attempt_.budget(), 64 * kKiB, "a parsing buffer"),
      sessions_(attempt_, link_, parts.loaders, parts.checkpoint, parts.failures) {
  if (link_.dialect().LogMaySpinOnEveryProcessor(catalog_)) alone_.emplace();
}

bool RowLoader::IsSmall(const ScriptEntry& table) const {
  return std::cmp_less(TableGroup::WeightOf(table), statement_bytes_);
}

// A group and the rows that are being read take no more memory than one statement.
void RowLoader::Hold(Creation creation) {
  if (held_) Gather();
  if (std::cmp_greater(
          group_.weight() + TableGroup::WeightOf(*creation.entry) + creation.definition_bytes,
          statement_bytes_))
    SendGroup();
  held_ = std::move(creation);
}

TableSize RowLoader::Load(ScriptEntry& entry, const SourceShape& shape) {
  if (!form_ || !form_->Fits(script_, entry)) {
    held_ && held_->entry == &entry ? EndRun() : Flush();
    ClearCache();
    form_ = InsertForm::Of(script_, entry, shape);
  }
  TableSize all;
  for (; script_.NextRow(); ++all.rows) {
    ThrowIfStopped(attempt_.stop());
    if (sessions_.IsBegun(script_.step()))
      sessions_.first().Recount(Mapping().table, script_.step());
    if (sessions_.IsDone(script_.step())) {
      on_rows_(script_.step(), {1, script_.SkipRow()}, true);
    } else {
      row_.clear();
      script_.ReadRow(row_, row_bytes_) ? Append(all.rows == 0) : SendWide();
    }
    all.bytes += script_.reader().row_width();
  }
  return all;
}

void RowLoader::ClearCache() {
  form_.reset();
  mapping_.reset();
}

const InsertMapping& RowLoader::Mapping() {
  if (mapping_) return *mapping_;
  SendGroup();
  if (std::exchange(lanes_create_, false)) sessions_.lanes().Drain();
  mapping_ = std::make_shared<const InsertMapping>(
      InsertMapping::For(form_.value(), attempt_.request().import, link_.dialect(), catalog_));
  return *mapping_;
}

void RowLoader::Append(bool starts_statement) {
  const std::vector<size_t>& commas = script_.reader().commas();
  if (run_ && !run_->rows.HasRoomFor(row_, commas.size() + 1)) EndRun();
  if (!run_) {
    // A table that was there is not the file's to judge.
    const bool is_lax = script_.settings().IsLax() || form_->insert == "INSERT IGNORE";
    const Leniency leniency = form_->entry->ownership != Ownership::kCreated ? Leniency::kNone
                              : is_lax                                       ? Leniency::kWarnings
                                                                             : Leniency::kNotes;
    run_ = std::make_shared<RowRun>(RowRun{
        {script_.name(), script_.step(), leniency, statement_bytes_}, script_.settings().values()});
  }
  run_->rows.Add(row_, commas, script_.line(), starts_statement);
}

void RowLoader::EndRun() {
  if (!run_) return;
  held_ ? Gather() : Send(std::exchange(run_, nullptr));
}

void RowLoader::Flush() {
  held_ ? Gather() : EndRun();
  SendGroup();
}

void RowLoader::Settle() {
  Flush();
  sessions_.lanes().Drain();
  lanes_create_ = false;
}

void RowLoader::Gather() {
  if (run_ && !group_.Suits(*run_)) SendGroup();
  group_.Add({*std::exchange(held_, std::nullopt), run_ ? form_ : std::nullopt, run_});
  run_.reset();
  if (group_.members().size() >= group_tables_ || !group_.members().back().IsWhole()) SendGroup();
}

void RowLoader::SendGroup() {
  if (group_.members().empty()) return;
  const auto group = std::make_shared<const TableGroup>(std::exchange(group_, {}));
  const auto mapping_for = [this](const TableGroup::Member& member) {
    return InsertMapping::For(member.form.value(), attempt_.request().import, link_.dialect(),
                              catalog_, member.creation.columns);
  };
  const int64_t end = group->members().back().end();
  Lanes& lanes = sessions_.lanes();
  if (alone_) {
    const auto start = std::chrono::steady_clock::now();
    lanes.AwaitCommits();
    alone_->Add(std::ssize(group->members()), std::chrono::steady_clock::now() - start);
    if (alone_->ShouldWiden()) alone_.reset();
  }
  lanes.Start(lanes.AwaitIdle(),
              {.end = end,
               .cost = group->CostFor(link_.planner()),
               .load =
                   [this, group, mapping_for](int lane, const Lanes::AwaitTurn& await_turn) {
                     group->Load(sessions_.At(lane), mapping_for, await_turn);
                   },
               .afterwards = [this, group](int lane) { group->Finish(sessions_.At(lane)); },
               .on_done = [this, end, size = group->size()] { on_rows_(end, size, false); }});
  lanes_create_ = true;
}

void RowLoader::Send(const std::shared_ptr<const RowRun>& run) {
  SendGroup();
  ScriptEntry& entry = *form_->entry;
  const InsertMapping& mapping = Mapping();
  const RowTexts& rows = run->rows;
  const Cost cost = link_.planner().BatchCost(entry.FilledShape(), rows.size().bytes,
                                              mapping.has_json ? rows.ParsingCost() : 0);
  const auto on_done = [this, last = rows.last_step(), size = rows.size()] {
    on_rows_(last, size, false);
  };
  Lanes& lanes = sessions_.lanes();
  if (lanes.MayRun(rows.first_step()) && MayRunAhead(outline_, entry) &&
      !rows.LeavesIdsToServer(mapping)) {
    return lanes.Start(
        lanes.AwaitIdle(),
        {.end = rows.last_step(),
         .cost = cost,
         .load =
             [this, &entry, own = mapping_, run](int lane, const Lanes::AwaitTurn& await_turn) {
               const ScriptSession::RowsAhead ahead{&entry, own.get(), run.get()};
               sessions_.At(lane).LoadAhead({&ahead, 1}, await_turn);
             },
         .on_done = on_done});
  }
  lanes.Drain();
  ScriptSession& session = sessions_.first();
  session.Adopt(run->settings);
  RowTexts::Result result;
  session.Load(entry, mapping.table, rows.first_step(), rows.last_step(), cost, [&] {
    result = rows.Send(session.connection(), mapping, link_.insert_values());
    return result.duplicates;
  });
  entry.adjusted_values += result.adjusted_values;
  on_done();
}

void RowLoader::SendWide() {
  Settle();
  ScriptEntry& entry = *form_->entry;
  const InsertMapping& mapping = Mapping();
  const Table table = DescribeColumns(catalog_, link_.dialect(), mapping.table.name);
  const Settings& settings = script_.settings();
  LoadTarget target = mapping.Decoded(table, settings.charset());
  if (link_.traits().misreads_bit_strings) target.SendBitsAsNumbers(table);

  // The loader's own statements are in UTF-8, with backslashes.
  SessionVariables ours = settings.values();
  RE2::Replace(&ours[kSqlMode], ",NO_BACKSLASH_ESCAPES|NO_BACKSLASH_ESCAPES,?", "");
  ours[kClientCharset] = ours[kCollation] = "utf8mb4";
  ScriptSession& session = sessions_.first();
  session.Adopt(ours);

  // The width of a pipe's row is unknown until the row has been read.
  Loader& loader = session.loader();
  const std::string row = fmt::format("the row at line {} of {}", script_.line(), script_.name());
  const Bytes widest = entry.widest_row;
  JsonCost json;
  // The row's text says how a document is built only if nothing else in it can be large.
  if (std::ranges::all_of(table.columns, [](const Column& column) {
        return !column.large || column.kind == ValueKind::kJson;
      })) {
    json.AddLiterals(row_);
  }
  const Loader::WideSend send =
      widest > 0 ? loader.PlanWide(widest, row, json.Total(widest - json.seen()))
                 : Loader::WideSend{loader.StreamingPath(),
                                    {link_.plan().server_room, Cost::Kind::kUnknown}};
  WideValues values(script_, std::move(row_), table, target, scratch_,
                    [&](Bytes width) { loader.PlanWide(width, row); });
  session.Load(entry, mapping.table, script_.step(), script_.step(), send.cost,
               [&] { return loader.SendRow(values.rows(), target, script_.name(), send.path); });
  on_rows_(script_.step(), {1, script_.reader().row_width()}, false);
}

}  // namespace headroom
