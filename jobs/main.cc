#include <malloc.h>

#include <iostream>

#include "jobs/commands/commands.h"

int main(int argc, char** argv) try {
  // With a fixed threshold and few arenas, memory that is freed leaves the process.
  mallopt(M_MMAP_THRESHOLD, 128 * headroom::kKiB);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_ARENA_MAX, 2);                          // NOLINT(concurrency-mt-unsafe)

  const auto parsed = headroom::ParseCommandLine(argc, argv, HEADROOM_BUILD);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  return headroom::RunCommand(std::get<headroom::Invocation>(parsed));
} catch (const std::exception& error) {
  // Commands report their own failures, so this came from a flag's value.
  std::cerr << error.what() << "\nRun with --help for more information.\n";
  return headroom::kExitUsage;
}
