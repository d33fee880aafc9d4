#include "engine/load/loader/changed_file.h"

namespace headroom {

// Another attempt would not help, since it would take the changed file for another one.
void LoadUnchanged(const Input& input, std::optional<std::time_t> written_at, Loader& loader,
                   const TableCheckpoint& checkpoint,
                   const std::function<std::optional<bool>()>& load) {
  // A storage that fails gives no time, and that is no reason to give up the checkpoint.
  const auto has_new_time = [&] {
    const std::optional<std::time_t> now = input.folder->WrittenAt(input.file);
    return now && written_at && now != written_at;
  };
  if (has_new_time()) {
    throw Error(Reason::kStorageFailed,
                "{} was written to after it was checked; import a copy that stays as it is",
                input.location());
  }
  try {
    const std::optional<bool> is_unchanged = load();
    if (is_unchanged ? *is_unchanged : !has_new_time()) return;
  } catch (...) {
    if (!has_new_time()) throw;
  }
  loader.CloseSession();  // It may be in a transaction.
  checkpoint.Remove(loader.connection());
  throw Error(Reason::kStorageFailed,
              "{} was written to while it was imported, so the rows that are in may be wrong; "
              "remove those, and import a copy that stays as it is",
              input.location());
}

}  // namespace headroom
