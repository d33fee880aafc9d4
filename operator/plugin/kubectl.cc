#include "operator/plugin/kubectl.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <system_error>

namespace headroom::plugin {

Json Kubectl::Get(Arguments arguments) const {
  arguments.insert(arguments.begin(), {"get", "--output=json"});
  const std::string text = Output(arguments);
  return text.empty() ? Json() : Json::parse(text);
}

std::string Kubectl::Output(const Arguments& arguments) const {
  std::string output;
  if (!Run(arguments, &output))
    throw std::runtime_error(fmt::format("kubectl {} failed", arguments.front()));
  return output;
}

bool Kubectl::Run(const Arguments& arguments, std::string* output) const {
  Arguments words = {"kubectl"};
  words.insert(words.end(), flags_.begin(), flags_.end());
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  std::array<int, 2> ends{};
  if (std::fflush(stdout) != 0 || pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot run kubectl");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output != nullptr) posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::array<char, 1 << 14> chunk{};
  for (ssize_t size = 0;
       output != nullptr && (size = read(ends[0], chunk.data(), chunk.size())) > 0;)
    output->append(chunk.data(), size);
  close(ends[0]);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot run kubectl from PATH");
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace headroom::plugin
