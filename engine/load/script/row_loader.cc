#include "engine/load/script/row_loader.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "engine/base/clock.h"
#include "engine/load/script/wide_values.h"
#include "engine/sizing/json_cost.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {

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
      scratch_(attempt_.budget(), 64 * kKiB, "a parsing buffer"),
      sessions_(attempt_, link_, parts.loaders, parts.checkpoint, parts.failures) {}

bool RowLoader::IsSmall(const ScriptEntry& table) const {
  const int64_t values = table.size.rows * (table.shape.columns + 1);
  return std::cmp_less(std::max(table.size.bytes, values * kStatementBytesPerValue),
                       statement_bytes_);
}

void RowLoader::Hold(Creation creation) {
  Flush();
  held_ = std::move(creation);
}

TableSize RowLoader::Load(ScriptEntry& entry, const SourceShape& shape) {
  if (!form_ || !form_->Fits(script_, entry)) {
    held_ && held_->entry != &entry ? Flush() : EndRun();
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
  if (std::exchange(lanes_create_, false)) sessions_.lanes().Drain();
  mapping_ = std::make_shared<const InsertMapping>(
      InsertMapping::For(form_.value(), attempt_.request().import, link_.dialect(), catalog_));
  return *mapping_;
}

void RowLoader::Append(bool starts_statement) {
  const std::vector<size_t>& commas = script_.reader().commas();
  if (run_ && run_->rows.WouldExceed(statement_bytes_, row_, commas.size() + 1)) EndRun();
  if (!run_) {
    // A table that was there is not the file's to judge.
    const Leniency leniency = form_->entry->ownership != Ownership::kCreated ? Leniency::kNone
                              : script_.settings().IsLax()                   ? Leniency::kWarnings
                                                                             : Leniency::kNotes;
    run_ = std::make_shared<Run>(
        Run{{script_.name(), script_.step(), leniency}, script_.settings().values()});
  }
  run_->rows.Add(row_, commas, script_.line(), starts_statement);
}

void RowLoader::EndRun() {
  if (run_) Flush();
}

void RowLoader::Flush() {
  if (held_) {
    SendCreation(*std::exchange(held_, std::nullopt), std::exchange(run_, nullptr));
  } else if (run_) {
    Send(std::exchange(run_, nullptr));
  }
}

void RowLoader::Settle() {
  Flush();
  sessions_.lanes().Drain();
  lanes_create_ = false;
}

Cost RowLoader::CostOf(const ScriptEntry& table, const Run& run, bool has_json) const {
  return link_.planner().BatchCost(table.FilledShape(), run.rows.size().bytes,
                                   has_json ? run.rows.ParsingCost() : 0);
}

// No other piece has rows of this table before its mapping is known, so ids come out as they would.
void RowLoader::SendCreation(Creation creation, std::shared_ptr<const Run> run) {
  const ScriptEntry& entry = *creation.entry;
  const int64_t end = run ? run->rows.last_step() : creation.step;
  const bool is_whole =
      entry.changed_at <= end && entry.size.rows == (run ? run->rows.size().rows : 0);
  Lanes::Piece piece{.end = end, .cost = run ? CostOf(entry, *run, /*has_json=*/true) : Cost()};
  piece.cost.bytes = std::max(piece.cost.bytes, creation.cost.bytes);
  if (is_whole) {
    piece.afterwards = [this, finish = creation.finish](int lane) { finish(sessions_.At(lane)); };
  }
  piece.on_done = [this, end, size = run ? run->rows.size() : TableSize()] {
    on_rows_(end, size, false);
  };
  piece.load = [this, creation = std::move(creation), run = std::move(run), form = form_](
                   int lane, const Lanes::AwaitTurn& await_turn) {
    ScriptSession& session = sessions_.At(lane);
    creation.create(session);
    if (!run) return;
    const auto mapping =
        InsertMapping::For(*form, attempt_.request().import, link_.dialect(), catalog_);
    // If an earlier piece failed, these rows would roll back, but the table's counter would not.
    if (run->rows.LeavesIdsToServer(mapping)) await_turn();
    SendAhead(session, *creation.entry, mapping, *run, await_turn);
  };
  Lanes& lanes = sessions_.lanes();
  lanes.Start(lanes.AwaitIdle(), std::move(piece));
  lanes_create_ = true;
}

void RowLoader::Send(const std::shared_ptr<const Run>& run) {
  ScriptEntry& entry = *form_->entry;
  const InsertMapping& mapping = Mapping();
  const RowTexts& rows = run->rows;
  const Cost cost = CostOf(entry, *run, mapping.has_json);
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
               SendAhead(sessions_.At(lane), entry, *own, *run, await_turn);
             },
         .on_done = on_done});
  }
  lanes.Drain();
  ScriptSession& session = sessions_.first();
  session.Adopt(run->settings);
  RowTexts::Result result;
  session.Load(entry, mapping.table, rows.first_step(), rows.last_step(), cost, [&] {
    result = rows.Send(session.connection(), mapping);
    return result.duplicates;
  });
  entry.adjusted_values += result.adjusted_values;
  on_done();
}

// It is still the piece's turn once it has committed, so no other thread has the entry.
void RowLoader::SendAhead(ScriptSession& session, ScriptEntry& entry, const InsertMapping& mapping,
                          const Run& run, const Lanes::AwaitTurn& await_turn) {
  session.Adopt(run.settings);
  RowTexts::Result result;
  session.LoadAhead(
      mapping.table.name, run.rows.last_step(),
      [&] { result = run.rows.Send(session.connection(), mapping); }, await_turn);
  entry.adjusted_values += result.adjusted_values;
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
