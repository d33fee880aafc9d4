"""Logging in, TLS, and keeping the password secret."""

import os
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.certificates import Authority
from support.data import samples
from support.environment import HEADROOM
from support.headroom import Account, Running, account, headroom
from support.local_server import free_port
from support.processes import run
from support.rows import assert_same
from support.servers import Server

PASSWORD = "pa$$ #w0rd;'\\é"


@pytest.fixture(scope="module")
def tls_server(flavor):
    with Server(flavor, "--require-secure-transport=ON", tls=True) as server:
        samples.shop(server)
        yield server


def analyze(login, *options):
    return headroom("analyze", login, *options)


def test_a_round_trip_over_verified_tls(tls_server, dump):
    tls = ["--tls-mode", "VERIFY_IDENTITY", "--ca", tls_server.authority.certificate]
    headroom("dump", tls_server, "-B", "shop", "-o", dump, *tls).succeeded()
    headroom("import", tls_server, "-i", dump, "--rename", "shop=copy", *tls).succeeded()
    assert_same(tls_server, "shop", tls_server, "copy")


def test_tls_is_used_when_offered(tls_server):
    analyze(tls_server).succeeded()
    analyze(tls_server, "--tls-mode", "required").succeeded()
    assert analyze(tls_server, "--tls-mode", "disabled").status == 1


def test_a_wrong_authority_is_refused(tls_server, tmp_path):
    analyze(tls_server, "--ca", Authority(tmp_path).certificate).failed("TLSFailed")
    analyze(tls_server, "--tls-mode", "verify-ca").failed("TLSFailed")
    analyze(tls_server, "--ca", tmp_path / "absent").failed("InvalidSpec", "absent", status=2)


def test_only_verify_identity_checks_the_name(tls_server):
    by_name = Account(["-h", "localhost", *tls_server.arguments[2:]], tls_server.env)
    ca = ["--ca", tls_server.authority.certificate]
    analyze(by_name, *ca, "--tls-mode", "verify-ca").succeeded()
    analyze(by_name, *ca, "--tls-mode", "verify-identity").failed("TLSFailed")


def test_a_client_certificate(tls_server):
    pair = tls_server.authority.issue("client")
    with account(tls_server, "ALL ON shop.*") as user:
        tls_server.execute("ALTER USER worker REQUIRE X509")
        analyze(user).failed("AccessDenied")
        analyze(user, "--cert", pair.certificate, "--key", pair.key).succeeded()


def test_required_tls_never_falls_back(server):
    analyze(server, "--tls-mode", "required").failed("TLSFailed")


def test_each_way_to_give_the_password(server, tmp_path):
    samples.shop(server)
    (tmp_path / "password").write_bytes(PASSWORD.encode() + b"\r\n")
    escaped = PASSWORD.replace("\\", "\\\\")
    client = f'port = {server.port} # here\nuser=worker\npassword="{escaped}"\n'
    (tmp_path / "my.cnf").write_text(f"[mysqld]\nport=1\n[client]\n{client}")
    with account(server, "ALL ON shop.*", password=PASSWORD) as user:
        analyze(user).succeeded()
        bare = Account(user.arguments, os.environ)
        analyze(bare, "--password-file", tmp_path / "password").succeeded()
        analyze(bare, "-p", PASSWORD).succeeded()
        analyze(bare, f"-p{PASSWORD}", "-B", "shop").succeeded()
        analyze(None, "--defaults-file", tmp_path / "my.cnf").succeeded()
    analyze(Account(["-S", str(server.socket)], server.env)).succeeded()


def test_the_password_is_in_no_output_command_line_or_file(server, dump):
    samples.shop(server)
    with server.connect() as holder:
        holder.query("LOCK TABLES shop.log WRITE")
        with Running("dump", server, "-o", dump, "-c", "none", f"-p{server.password}") as running:
            running.wait_for(lambda progress: progress["stage"] == "Preparing")
            command_line = Path(f"/proc/{running.process.pid}/cmdline").read_text()
            holder.query("UNLOCK TABLES")
            result = running.result().succeeded()
    assert str(dump) in command_line
    texts = [command_line, result.stdout, result.stderr, *(f.read_text() for f in dump.iterdir())]
    assert not any(server.password in text for text in texts)


def ask_for_the_password(listener, method):
    """Plays a server that switches to that login method. Returns all that the client then sends."""

    def packet(sequence, body):
        return len(body).to_bytes(3, "little") + bytes([sequence]) + body

    greeting = b"\x0a8.4.0\0\1\0\0\0" + b"s" * 8 + b"\0\xff\xf7\xff\2\0\x0f\0\x15" + bytes(10)
    listener.settimeout(30)
    with listener.accept()[0] as client:
        client.sendall(packet(0, greeting + b"s" * 12 + b"\0mysql_native_password\0"))
        client.recv(4096)
        client.sendall(packet(2, b"\xfe" + method.encode() + b"\0\5Password: "))
        return client.recv(4096)


@pytest.mark.parametrize(
    ("method", "allowed"),
    [("mysql_clear_password", False), ("dialog", False), ("mysql_clear_password", True)],
)
def test_a_server_gets_the_password_in_clear_text_only_by_consent(method, allowed):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        heard = pool.submit(ask_for_the_password, listener, method)
        login = ["-P", str(listener.getsockname()[1]), "-pswordfish", "--tls-mode=disabled"]
        result = analyze(None, *login, *["--enable-cleartext-plugin"] * allowed)
    assert (b"swordfish" in heard.result()) == allowed
    if method == "dialog" and "libmysqlclient" in run(["ldd", HEADROOM]):
        result.failed("AccessDenied", "plugin 'dialog' cannot be loaded")  # Oracle has none.
    elif not allowed:
        result.failed("AccessDenied", "--enable-cleartext-plugin")


def test_a_login_method_that_the_client_library_lacks():
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        pool.submit(ask_for_the_password, listener, "unheard_of")
        login = ["-P", str(listener.getsockname()[1]), "--tls-mode=disabled"]
        result = analyze(None, *login, "--enable-cleartext-plugin")
    result.failed("AccessDenied", "unheard_of", "another login method")


def test_socket_buffers_do_not_grow(mariadb, dump):
    mariadb.execute(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.t SELECT REPEAT('x', 1e6) s FROM shop.seq_1_to_60",
    )
    with Running("dump", mariadb, "-B", "shop", "-o", dump, "--bytes-per-second=20Mi") as running:
        running.wait_for(lambda progress: progress["bytes"] > 0)
        sockets = run(["ss", "--tcp", "--memory", f"dport = :{mariadb.port}"])
    assert max(map(int, re.findall(r",[rt]b(\d+)", sockets))) <= 1 << 20


def test_a_wrong_password(server):
    result = analyze(server, "-p", PASSWORD).failed("AccessDenied", "check the user and password")
    assert "w0rd" not in result.stdout + result.stderr


def test_an_unreachable_host():
    port = str(free_port())
    analyze(None, "-P", port).failed("HostUnreachable", f"127.0.0.1:{port}", status=75)


def test_session_variables_reach_the_workers_as_text(server, shop_dump):
    server.execute(
        "CREATE DATABASE copy",
        "CREATE TABLE copy.log (n INT, line TEXT)",
        "CREATE TRIGGER copy.peek BEFORE INSERT ON copy.log FOR EACH ROW"
        " SET NEW.line = @@lc_time_names",
    )
    options = ["-i", shop_dump, "-T", "shop.log", "--rename", "shop=copy", "--if-exists", "append"]
    for wrong in [
        "lc_time_names=de_DE', sql_log_bin='0",
        "GLOBAL x=1",
        "time_zone=+01:00",
        "nil=1",
    ]:
        headroom("import", server, *options, "--param", wrong).failed("InvalidSpec", status=2)
    headroom("import", server, *options, "--param", "lc_time_names=de_DE").succeeded()
    assert server.query("SELECT DISTINCT line FROM copy.log") == [("de_DE",)]
