#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/storage/s3/client/client.h"
#include "engine/storage/storage.h"

namespace headroom::s3 {

// Reads the objects as one file, a range of kS3RangeBytes at a time. So no connection waits on a
// slow reader, and one that breaks costs no byte. Fails if an object is replaced meanwhile.
std::unique_ptr<Source> ReadObjects(std::shared_ptr<Client> client, std::vector<std::string> keys);

}  // namespace headroom::s3
