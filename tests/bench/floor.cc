// The least that a client can do: it runs the lines of its input on some connections, each line
// on whichever is free, and discards the rows. It shares no code with Headroom.
//
//   MYSQL_PWD=... bench_floor PORT CONNECTIONS < statements

#include <mysql.h>

#include <cstdlib>
#include <future>
#include <iostream>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

void RunLine(MYSQL* mysql, const std::string& line) {
  for (int status = mysql_real_query(mysql, line.data(), line.size()); status >= 0;
       status = mysql_next_result(mysql)) {
    if (status > 0) throw std::runtime_error(mysql_error(mysql));
    if (MYSQL_RES* result = mysql_use_result(mysql)) {
      while (mysql_fetch_row(result) != nullptr) {
      }
      mysql_free_result(result);
    }
    if (mysql_errno(mysql) != 0) throw std::runtime_error(mysql_error(mysql));
  }
}

bool ReadLine(std::mutex& input, std::string& line) {
  const std::scoped_lock lock(input);
  return static_cast<bool>(std::getline(std::cin, line));
}

void RunLines(unsigned port, std::mutex& input) {
  const std::unique_ptr<MYSQL, decltype(&mysql_close)> mysql(mysql_init(nullptr), &mysql_close);
  const unsigned on = 1;
  const size_t packet = size_t{1} << 30;
  mysql_options(mysql.get(), MYSQL_OPT_LOCAL_INFILE, &on);
  mysql_options(mysql.get(), MYSQL_OPT_MAX_ALLOWED_PACKET, &packet);
  if (mysql_real_connect(mysql.get(), "127.0.0.1", "root", nullptr, nullptr, port, nullptr,
                         CLIENT_MULTI_STATEMENTS) == nullptr) {
    throw std::runtime_error(mysql_error(mysql.get()));
  }
  RunLine(mysql.get(), "SET character_set_results = binary");
  for (std::string line; ReadLine(input, line);) RunLine(mysql.get(), line);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: bench_floor PORT CONNECTIONS < statements");
  const auto port = static_cast<unsigned>(std::stoul(argv[1]));
  std::ios::sync_with_stdio(false);
  mysql_library_init(0, nullptr, nullptr);
  std::mutex input;
  std::vector<std::future<void>> sessions(std::stoul(argv[2]));
  for (auto& session : sessions)
    session = std::async(std::launch::async, [&] { RunLines(port, input); });
  for (auto& session : sessions) session.get();
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
