import pymysql
import pytest

from support.certificates import Authority
from support.environment import MIB
from support.processes import wait_until
from support.servers import Server


def over_tcp(server, **options):
    return server.connect(unix_socket=None, host=server.host, port=server.port, **options)


def test_root_needs_its_password(server):
    over_tcp(server).close()
    with pytest.raises(pymysql.OperationalError, match="Access denied"):
        over_tcp(server, password="")


def test_commits_survive_a_kill_and_a_limit_is_real(flavor, tmp_path):
    script = tmp_path / "script.sql"
    script.write_text("CREATE DATABASE d; CREATE TABLE d.t (s TEXT); INSERT INTO d.t VALUES ('é');")
    with Server(flavor) as server:
        server.load(script)
        server.kill()
        assert not server.is_up()
        server.start(memory_limit=768 * MIB)
        assert server.value("SELECT s FROM d.t") == "é"

        with pytest.raises(pymysql.OperationalError, match="Lost connection"):
            server.execute(*(f"SET @v{n} = REPEAT('x', {100 * MIB})" for n in range(8)))
        wait_until(lambda: not server.running, "the server to end")
        assert server.cgroup.oom_kills() == 1


def test_tls_verifies_against_its_own_authority_only(flavor, tmp_path):
    with Server(flavor, tls=True) as server:
        over_tcp(server, ssl={"ca": server.authority.certificate}).close()
        with pytest.raises(pymysql.OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            over_tcp(server, ssl={"ca": Authority(tmp_path).certificate})
