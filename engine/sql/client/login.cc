#include "engine/sql/client/login.h"

#include <errmsg.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/x509.h>
#include <sys/socket.h>

#include <array>
#include <mutex>
#include <new>

#include "engine/base/text.h"
#include "engine/sql/client/sql_error.h"

namespace headroom {
namespace {

template <typename Value>
void SetOption(MYSQL* mysql, mysql_option option, Value value) {
  mysql_options(mysql, option, &value);
}

void SetPath(MYSQL* mysql, mysql_option option, const std::string& path) {
  if (!path.empty()) mysql_options(mysql, option, path.c_str());
}

void ConfigureTls(MYSQL* mysql, const TlsOptions& tls) {
  if (tls.mode != TlsMode::kDisabled) {
    SetPath(mysql, MYSQL_OPT_SSL_CERT, tls.cert_file);
    SetPath(mysql, MYSQL_OPT_SSL_KEY, tls.key_file);
  }
  if (VerifiesServer(tls.mode)) {
    SetPath(mysql, MYSQL_OPT_SSL_CA,
            tls.ca_file.empty() ? X509_get_default_cert_file() : tls.ca_file);
  }
#ifdef LIBMARIADB
  SetOption<my_bool>(mysql, MYSQL_OPT_SSL_ENFORCE, tls.mode == TlsMode::kDisabled ? 0 : 1);
  SetOption<my_bool>(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT,
                     tls.mode == TlsMode::kVerifyIdentity ? 1 : 0);
#else
  constexpr std::array<unsigned, 5> kModes = {SSL_MODE_DISABLED, SSL_MODE_PREFERRED,
                                              SSL_MODE_REQUIRED, SSL_MODE_VERIFY_CA,
                                              SSL_MODE_VERIFY_IDENTITY};
  SetOption(mysql, MYSQL_OPT_SSL_MODE, kModes.at(static_cast<size_t>(tls.mode)));
  SetOption(mysql, MYSQL_OPT_GET_SERVER_PUBLIC_KEY, true);
#endif
}

// Whoever answers at the address chooses the method, and some hand over the password as it is.
void RestrictLoginMethods(MYSQL* mysql, bool allows_cleartext) {
#ifdef LIBMARIADB
  if (allows_cleartext) return;
  mysql_optionsv(mysql, MARIADB_OPT_RESTRICTED_AUTH,
                 "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519");
#else
  SetOption(mysql, MYSQL_ENABLE_CLEARTEXT_PLUGIN, allows_cleartext);
#endif
}

bool IsRestrictedMethod(const SqlError& error) {
#ifdef LIBMARIADB
  return error.code() == CR_PLUGIN_NOT_ALLOWED;
#else
  return Contains(error.what(), "mysql_clear_password");
#endif
}

MysqlHandle NewHandle(const Endpoint& endpoint) {
  static std::once_flag initialized;
  std::call_once(initialized, [] { mysql_library_init(0, nullptr, nullptr); });
  MysqlHandle mysql(mysql_init(nullptr), &mysql_close);
  if (!mysql) throw std::bad_alloc();
  SetOption<unsigned>(mysql.get(), MYSQL_OPT_CONNECT_TIMEOUT, 10);
  SetOption<unsigned>(mysql.get(), MYSQL_OPT_PROTOCOL,
                      endpoint.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
  mysql_options(mysql.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options4(mysql.get(), MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "headroom");
  if (!endpoint.label.empty())
    mysql_options4(mysql.get(), MYSQL_OPT_CONNECT_ATTR_ADD, "headroom_job", endpoint.label.c_str());
  return mysql;
}

bool TryConnect(MYSQL* mysql, const Endpoint& endpoint) {
  const bool tcp = endpoint.socket.empty();
  return mysql_real_connect(mysql, tcp ? endpoint.host.c_str() : "localhost", endpoint.user.c_str(),
                            endpoint.password.c_str(), nullptr, endpoint.port,
                            tcp ? nullptr : endpoint.socket.c_str(), 0) != nullptr;
}

[[noreturn]] void ThrowLoginError(MYSQL* mysql, const Endpoint& endpoint) {
  const SqlError error(mysql_errno(mysql), mysql_error(mysql));
  Reason reason = error.reason();
  std::string_view fix = "check the account";
  if (error.code() == 1040 || error.code() == 1203 || error.code() == 1226) {
    throw TooManyConnections(Reason::kHostUnreachable,
                             "cannot connect to {}: {}; raise the limit, or free some: a job needs "
                             "2 connections at least",
                             endpoint.Address(), error.what());
  }
  if (IsRestrictedMethod(error)) {
    throw Error(Reason::kAccessDenied,
                "{} asks for a login that may send the password in clear text; if you trust that "
                "server, verify it with a CA and set allowCleartextPassword "
                "(--enable-cleartext-plugin)",
                endpoint.Address());
  }
  // MariaDB's library gives a missing plugin the code of a lost server.
  if (Contains(error.what(), "not be loaded")) {
    reason = Reason::kAccessDenied;
    fix = "use an account with another login method";
  } else if (reason == Reason::kHostUnreachable || reason == Reason::kServerLost) {
    reason = Reason::kHostUnreachable;
    fix = "check the host and port, and that the server is up";
  } else if (reason == Reason::kAccessDenied) {
    fix = "check the user and password";
  } else if (reason == Reason::kTlsFailed) {
    fix = "check the TLS mode, the CA and that the certificate names this host";
  }
  throw Error(reason, "cannot connect to {}: {}; {}", endpoint.Address(), error.what(), fix);
}

[[noreturn]] void ThrowNoTls(const Endpoint& endpoint) {
  throw Error(Reason::kTlsFailed,
              "{} does not offer TLS, and the TLS mode is {}; enable TLS on the server",
              endpoint.Address(), NameOf(endpoint.tls.mode));
}

void Tune(int socket) {
  const auto set = [&](int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
  };
  // A cgroup is charged for these buffers, which the kernel would let grow to several MiB each.
  constexpr int kBufferBytes = 512 << 10;
  set(SOL_SOCKET, SO_RCVBUF, kBufferBytes);
  set(SOL_SOCKET, SO_SNDBUF, kBufferBytes);
  // Statements may rightly take hours, so a vanished server is found by probes, within a minute.
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace

MysqlHandle Login(const Endpoint& endpoint, Bytes max_packet) {
  MysqlHandle mysql = NewHandle(endpoint);
  ConfigureTls(mysql.get(), endpoint.tls);
  RestrictLoginMethods(mysql.get(), endpoint.allows_cleartext_password);
  SetOption<size_t>(mysql.get(), MYSQL_OPT_MAX_ALLOWED_PACKET, max_packet);
  // Connection replaces the library's handler, which would serve any file that the server names,
  // before it sends its first statement.
  SetOption<unsigned>(mysql.get(), MYSQL_OPT_LOCAL_INFILE, 1);
  if (!TryConnect(mysql.get(), endpoint)) ThrowLoginError(mysql.get(), endpoint);
  if (RequiresTls(endpoint.tls.mode) && mysql_get_ssl_cipher(mysql.get()) == nullptr) {
    ThrowNoTls(endpoint);
  }
  Tune(SocketOf(mysql.get()));
  return mysql;
}

Endpoint NegotiateTls(Endpoint endpoint) {
  if (!endpoint.socket.empty() && endpoint.tls.mode == TlsMode::kPreferred) {
    endpoint.tls.mode = TlsMode::kDisabled;
  }
#ifdef LIBMARIADB
  // Asked for TLS, Connector/C goes on without it when the server has none, and logs in as if the
  // line were secure. So read the server's greeting first, with every login method ruled out.
  if (endpoint.tls.mode == TlsMode::kDisabled) return endpoint;
  const MysqlHandle mysql = NewHandle(endpoint);
  mysql_optionsv(mysql.get(), MARIADB_OPT_RESTRICTED_AUTH, "none");
  TryConnect(mysql.get(), endpoint);
  if (mysql->server_capabilities == 0) ThrowLoginError(mysql.get(), endpoint);
  if ((mysql->server_capabilities & CLIENT_SSL) == 0) {
    if (endpoint.tls.mode != TlsMode::kPreferred) ThrowNoTls(endpoint);
    endpoint.tls.mode = TlsMode::kDisabled;
  }
#endif
  return endpoint;
}

bool IsExposed(MYSQL* mysql) {
  sockaddr_storage peer{};
  socklen_t size = sizeof peer;
  if (mysql_get_ssl_cipher(mysql) != nullptr ||
      getpeername(SocketOf(mysql), reinterpret_cast<sockaddr*>(&peer), &size) != 0)
    return false;
  if (peer.ss_family == AF_INET6)
    return !IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(peer).sin6_addr);
  return peer.ss_family == AF_INET &&
         ntohl(reinterpret_cast<const sockaddr_in&>(peer).sin_addr.s_addr) >> 24 != IN_LOOPBACKNET;
}

// Connector/C's own reader fails on events that it does not know, so the command is sent by hand.
bool DumpBinlog(MYSQL* mysql, const std::string& file, uint32_t offset, uint32_t replica_id,
                const std::function<bool(std::string_view)>& on_event) {
  const uint16_t ends_with_log = replica_id == 0 ? 1 : 0;
  // A packet is a zero byte and then the event.
  const auto take = [&](const unsigned char* packet, size_t size) {
    return size > 1 && packet[0] == 0 &&
           on_event({reinterpret_cast<const char*>(packet) + 1, size - 1});
  };
#ifdef LIBMARIADB
  std::string request;
  const auto put = [&](uint32_t number, int bytes) {
    for (int i = 0; i < bytes; ++i) request += static_cast<char>(number >> (8 * i));
  };
  put(offset, 4);
  put(ends_with_log, 2);
  put(replica_id, 4);
  request += file;
  if (mysql->methods->db_command(mysql, COM_BINLOG_DUMP, request.data(), request.size(),
                                 /*skip_check=*/1, nullptr) != 0)
    return false;
  for (;;) {
    const unsigned long size = mysql_net_read_packet(mysql);
    if (mysql_errno(mysql) != 0) return false;
    if (!take(mysql->net.read_pos, size)) return true;
  }
#else
  MYSQL_RPL reader{.file_name_length = file.size(),
                   .file_name = file.c_str(),
                   .start_position = offset,
                   .server_id = replica_id,
                   .flags = ends_with_log};
  if (mysql_binlog_open(mysql, &reader) != 0) return false;
  while (mysql_binlog_fetch(mysql, &reader) == 0) {
    if (!take(reader.buffer, reader.size)) return true;
  }
  return false;
#endif
}

int SocketOf(MYSQL* mysql) {
#ifdef LIBMARIADB
  return mysql_get_socket(mysql);
#else
  return mysql->net.fd;
#endif
}

}  // namespace headroom
