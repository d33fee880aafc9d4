#include "engine/source/csv/file_survey.h"

#include <algorithm>
#include <limits>
#include <memory>

#include "engine/source/csv/decoder.h"
#include "engine/source/csv/header.h"
#include "engine/source/csv/rows.h"

namespace headroom::csv {
namespace {

// The memory for the header, what is tried as one, and the columns' descriptions.
constexpr Bytes kHeaderCost = 4 * kMiB;

Layout ReadLayout(Surveyor& surveyor, const std::string& file, const CsvOptions& options,
                  const std::vector<TargetColumn>& table) {
  const Reservation reservation(surveyor.budget(), kHeaderCost, "a CSV file's header");
  Decoder text(surveyor.Open(file), file, options.encoding);
  Buffer head(surveyor.budget(), kHeadBytes + Decoder::kLeastRoom, "a CSV file's first lines");
  for (size_t added = 1; added > 0 && head.size() < kHeadBytes; head.Grow(added))
    added = text.Read(head.spare());
  return FindLayout(head.view().substr(0, kHeadBytes), file, options, table);
}

RowOpener OpenerFor(const std::shared_ptr<const Reading>& reading, Observer* observer) {
  return [reading, observer](Source& input, const std::string& file, Buffer& scratch) {
    return OpenRows(reading, input, file, scratch, observer);
  };
}

}  // namespace

SurveyedFile SurveyFile(Surveyor& surveyor, const StoredFile& file, const CsvOptions& options,
                        const std::vector<TargetColumn>& table) {
  const auto reading =
      std::make_shared<Reading>(Reading{options, ReadLayout(surveyor, file.name, options, table)});
  const Layout& layout = reading->layout;
  BadRows bad_rows(options.max_rejects.value_or(0));
  bool has_too_many = false;
  Observer observer{.on_bad_row = [&](const BadRow& row) {
    has_too_many = true;
    bad_rows.Add(row);
    has_too_many = false;
  }};
  observer.spare = &surveyor.budget();
  Findings& findings = observer.findings;
  DataFile data{file};
  const auto read = [&] {
    const std::string checksum = std::exchange(data, {file}).stored.checksum;
    const int64_t known = bad_rows.count();
    surveyor.Count(data, OpenerFor(reading, &observer));
    if (!checksum.empty() && data.stored.checksum != checksum)
      throw Error(Reason::kSourceChanged, "{} changed while it was read", file.name);
    data.rows -= bad_rows.count() - known;
    reading->skipped_lines = bad_rows.SortedLines();
  };
  try {
    read();
    // The cells of a bad row may be in the wrong columns, and so prove nothing.
    if (bad_rows.count() > 0) {
      findings = {};
      read();
    }
    reading->conventions = Settle(findings, layout.columns, layout.quoted_header, file.name);
    if (reading->conventions != Conventions{}) {
      // They may make a row good, as well as bad.
      bad_rows = BadRows(options.max_rejects.value_or(0));
      reading->skipped_lines.clear();
      read();
    }
  } catch (const Error& error) {
    if (has_too_many || error.reason() == Reason::kInterrupted) throw;
    bad_rows.FailAt(error);
  }

  std::vector<std::string> notes = layout.notes;
  std::ranges::move(Explain(findings, reading->conventions, layout.columns),
                    std::back_inserter(notes));
  if (data.rows == 0 && bad_rows.count() == 0)
    notes.push_back(fmt::format("{} has a header and no rows.", file.name));
  return {data,
          OpenerFor(reading, nullptr),
          findings.zoned ? "+00:00" : "",
          notes,
          std::move(bad_rows),
          reading,
          findings.id_after_empty};
}

void ForEachBadRow(const SurveyedFile& file, Source& input, Buffer& scratch, RowBatch& batch,
                   const std::function<void(const BadRow&)>& take) {
  const auto reading = std::make_shared<Reading>(*file.reading);
  reading->skipped_lines.clear();
  Observer observer{.on_bad_row = take, .wants_cells = true};
  const auto rows = OpenRows(reading, input, file.data.stored.name, scratch, &observer);
  batch.Clear();
  do {
    batch.open() ? batch.ClearOpenRow() : batch.Clear();
    rows->Fill(batch, std::numeric_limits<int64_t>::max());
  } while (batch.bytes() > 0);
}

}  // namespace headroom::csv
