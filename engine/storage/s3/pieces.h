#pragma once

// A hidden file may go on in numbered objects beside its own, which count as part of it.

#include <string>
#include <vector>

#include "engine/storage/s3/client/client.h"

namespace headroom::s3 {

// Returns the key of a piece. They are numbered from 1, and 0 is `key` itself.
std::string PieceKey(const std::string& key, int64_t number);

// Returns the keys of the pieces that there are, in order and without `key` itself.
std::vector<std::string> PiecesOf(Client& client, const std::string& key);
// Returns the highest number that a piece has, or 0.
int64_t LastPieceOf(Client& client, const std::string& key);

// Returns the name that `name` is a piece of, or `name` itself if it is no piece.
std::string_view WholeOf(std::string_view name);

}  // namespace headroom::s3
