#pragma once

// These functions know the rows that people and programs put among the data. They do no I/O.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/source/csv/cell_reader.h"

namespace headroom::csv {

// Returns whether a row of totals may begin with this text.
bool SpeaksOfTotals(std::string_view text);
// Returns whether a row below the totals, such as one of averages, may begin with it.
bool SpeaksOfStatistics(std::string_view text);

// If the cell repeats one more title, as a second file's header would, adds its place to
// `repeated`. If `loosely`, letter case and order do not count.
void NoteTitle(std::span<const std::string> titles, std::string_view cell, bool loosely,
               std::vector<size_t>& repeated);

// Returns whether each cell is the line of dashes that some programs print under its title.
bool Underlines(std::span<const Cell> header, std::span<const Cell> row);

}  // namespace headroom::csv
