"""Servers that replicate: a primary and its replicas, Galera, and Group Replication.

Each listens on loopback only.
"""

import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from pymysql.cursors import DictCursor

from support.data import samples
from support.environment import unavailable
from support.flavors import MARIADB, MYSQL, Flavor
from support.ports import HOST, free_port
from support.processes import wait_until
from support.servers import Server
from support.sql import SqlEndpoint, quote

_GALERA = Path("/usr/lib/galera/libgalera_smm.so")
_SYSTEM_DATABASES = {"information_schema", "mysql", "performance_schema", "sys"}
# What a binary log holds even where nothing is written to it.
_BOOKKEEPING = {"Format_desc", "Previous_gtids", "Gtid_list", "Binlog_checkpoint", "Rotate", "Stop"}


def databases(server: SqlEndpoint) -> set[str]:
    """All but the server's own."""
    return {name for (name,) in server.query("SHOW DATABASES")} - _SYSTEM_DATABASES


def furnished_shop(server: SqlEndpoint, visits: int = 100) -> None:
    """`samples.shop` with a view, a trigger, and `visits`, which has a plain index."""
    samples.shop(server)
    server.execute(
        "CREATE TABLE visits (id INT PRIMARY KEY, page INT, KEY by_page (page))",
        f"INSERT INTO visits SELECT n, n * 7919 % 1000 FROM {samples.numbers(visits)}",
        "CREATE VIEW names AS SELECT name FROM customers",
        # No load fires it, not even one into the tables that Truncate has kept.
        "CREATE TRIGGER logged AFTER UPDATE ON orders FOR EACH ROW"
        " INSERT INTO log VALUES (NEW.id, 'changed')",
        database="shop",
    )


def spoil_shop(server: SqlEndpoint, name: str = "shop") -> None:
    """Changes each table of a `furnished_shop`, one of them through the trigger."""
    server.execute(
        "INSERT INTO customers SELECT MAX(id) + 1, 'late' FROM customers",
        "UPDATE orders SET note = CONCAT('late ', MD5(note)) WHERE id = 1",
        "DELETE FROM visits WHERE id < 10",
        database=name,
    )


class Member(Server):
    """A MySQL 8.4 or MariaDB with GTIDs, which can be a primary or a replica. It starts blank."""

    def __init__(self, flavor: Flavor, *options: str, binary_log: bool = True) -> None:
        self._mariadb = flavor == MARIADB
        self._binary_log = binary_log
        self._primary: Member | None = None
        super().__init__(
            flavor,
            f"--server-id={free_port()}",  # No other server gets that number.
            "--relay-log=relay",
            *(["--log-bin=binlog", "--binlog-format=ROW", "--sync-binlog=0"] if binary_log else []),
            *([] if self._mariadb else ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"]),
            *options,
        )
        try:
            self.reset()
        except BaseException:
            self.close()
            raise

    @property
    def gtids(self) -> str:
        """All that it has written or applied."""
        if not self._mariadb:
            return str(self.value("SELECT @@GLOBAL.gtid_executed"))
        [positions] = self.query("SELECT @@gtid_binlog_pos, @@gtid_slave_pos")
        return ",".join(sorted({position for position in positions if position}))

    def logged(self) -> list[tuple[str, str]]:
        """The type and text of each change in its binary logs."""
        return [
            (kind, text)
            for file, *_ in self.query("SHOW BINARY LOGS")
            for _, _, kind, _, _, text in self.query("SHOW BINLOG EVENTS IN %s", file)
            if kind not in _BOOKKEEPING
        ]

    def reset(self) -> None:
        """Leaves it as new: no primary, no databases and no GTID history."""
        self._primary = None
        self.execute(
            "STOP REPLICA",
            "RESET REPLICA ALL",
            "SET GLOBAL read_only = OFF",
            "SET foreign_key_checks = 0, lock_wait_timeout = 30",
            *(f"DROP DATABASE {quote(name)}" for name in databases(self)),
        )
        self.forget_history()

    def forget_history(self) -> None:
        """Keeps the data, and empties the binary log and the GTID state."""
        if not self._mariadb:
            self.execute("RESET BINARY LOGS AND GTIDS")
            return
        if self._binary_log:
            self.execute("RESET MASTER")
        self.execute("SET GLOBAL gtid_slave_pos = ''")

    def follow(self, primary: "Member", only: str = "") -> None:
        """Replicates from its own GTID state on. `only` is a database, as for replicate-do-db."""
        self._primary = primary
        login = f"{{0}}_HOST = '{primary.host}', {{0}}_PORT = {primary.port}, {{0}}_USER = 'root',"
        login += f" {{0}}_PASSWORD = '{primary.password}'"
        if self._mariadb:
            self.execute(
                f"SET GLOBAL replicate_do_db = '{only}'",
                f"CHANGE MASTER TO {login.format('MASTER')}, MASTER_USE_GTID = slave_pos",
            )
        else:
            self.execute(
                f"CHANGE REPLICATION SOURCE TO {login.format('SOURCE')},"
                " SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1",
                f"CHANGE REPLICATION FILTER REPLICATE_DO_DB = ({only})",
            )
        self.execute("START REPLICA")

    def catch_up(self) -> None:
        """Returns once it has all that its primary has written, or fails with its own error."""
        __tracebackhide__ = True
        assert self._primary, "it follows no primary"
        gtids = self._primary.gtids

        def settled() -> list[str] | bool:
            if errors := self._errors():
                return errors
            if self._mariadb:
                return bool(self.value("SELECT MASTER_GTID_WAIT(%s, 0) = 0", gtids))
            return bool(self.value("SELECT GTID_SUBSET(%s, @@GLOBAL.gtid_executed)", gtids))

        result = wait_until(settled, f"the replica to reach {gtids}")
        assert result is True, f"replication stopped: {result}"

    def _errors(self) -> list[str]:
        with self.connect() as connection, connection.cursor(DictCursor) as cursor:
            cursor.execute("SHOW REPLICA STATUS")
            [status] = cursor.fetchall()
        if status["Last_SQL_Errno"] and not self._mariadb:  # The status only points there.
            workers = "performance_schema.replication_applier_status_by_worker"
            if found := self.query(
                f"SELECT LAST_ERROR_MESSAGE FROM {workers} WHERE LAST_ERROR_NUMBER"
            ):
                return [message for (message,) in found]
        return [error for error in (status["Last_IO_Error"], status["Last_SQL_Error"]) if error]


def wsrep_status(node: Server, name: str) -> str:
    [(_, value)] = node.query("SHOW GLOBAL STATUS LIKE %s", f"wsrep_{name}")
    return str(value)


def _galera_options(node: Server, port: int, peer_port: int) -> list[str]:
    # By default Galera listens on every address, and announces that of the first interface.
    provider = [
        f"gmcast.listen_addr=tcp://{HOST}:{port}",
        f"ist.recv_addr={HOST}:{free_port()}",
        f"ist.recv_bind={HOST}",
        "gcache.size=32M",
        "evs.suspect_timeout=PT30S",  # A busy machine must not split the cluster.
        "evs.inactive_timeout=PT60S",
        "evs.install_timeout=PT45S",
    ]
    return [
        "--wsrep-on=ON",
        f"--wsrep-provider={_GALERA}",
        f"--wsrep-provider-options={';'.join(provider)}",
        f"--wsrep-cluster-address=gcomm://{HOST}:{peer_port}",
        f"--wsrep-node-address={HOST}:{port}",
        f"--wsrep-node-incoming-address={HOST}:{node.port}",
        f"--wsrep-sst-receive-address={HOST}:{free_port()}",
        "--wsrep-sst-method=skip",
        "--wsrep-sync-wait=15",
        "--binlog-format=ROW",
        "--innodb-autoinc-lock-mode=2",
    ]


def _stop_as_one_cluster(*nodes: Server) -> None:
    """Leaves blank servers with the files of a cluster that lost its power, to recover together.

    A node that joined a running cluster would need a state transfer, and the scripts for that come
    only in the package that also starts a MariaDB service.
    """
    history, names = uuid.uuid4(), sorted(uuid.uuid4() for _ in nodes)
    members = "".join(f"member: {name} 0\n" for name in names)
    view = f"#vwbeg\nview_id: 3 {names[0]} 2\nbootstrap: 0\n{members}#vwend\n"
    for node, name in zip(nodes, names, strict=True):
        node.stop()
        data = node.directory / "data"
        (data / "grastate.dat").write_text(f"version: 2.1\nuuid: {history}\nseqno: 0\n")
        (data / "gvwstate.dat").write_text(f"my_uuid: {name}\n{view}")


@contextmanager
def galera() -> Iterator[tuple[Server, Server]]:
    """Two MariaDB nodes. A read on either sees all that the other has committed."""
    if not _GALERA.exists():
        unavailable(f"{_GALERA} is not installed; scripts/test says why")
    with Server(MARIADB) as first, Server(MARIADB) as second:
        _stop_as_one_cluster(first, second)

        def start(node: Server, port: int, peer_port: int) -> None:
            node.start(*_galera_options(node, port, peer_port))
            wait_until(lambda: wsrep_status(node, "ready") == "ON", "the cluster to form")

        ports = free_port(), free_port()
        with ThreadPoolExecutor() as pool:  # Neither answers before it has met the other.
            list(pool.map(start, (first, second), ports, reversed(ports)))
        yield first, second


@contextmanager
def group_of_one() -> Iterator[Server]:
    """The primary, and only member, of a MySQL 8.4 replication group."""
    with Member(MYSQL, "--plugin-load-add=group_replication.so", f"--report-host={HOST}") as member:
        member.execute(
            # The default stack, XCOM, listens on every address. This one uses the server's port.
            "SET GLOBAL group_replication_communication_stack = MYSQL",
            f"SET GLOBAL group_replication_local_address = '{HOST}:{member.port}'",
            f"SET GLOBAL group_replication_group_name = '{uuid.uuid4()}'",
            "SET GLOBAL group_replication_recovery_get_public_key = ON",
            "SET GLOBAL group_replication_bootstrap_group = ON",
            f"START GROUP_REPLICATION USER = 'root', PASSWORD = '{member.password}'",
        )
        wait_until(lambda: not member.value("SELECT @@super_read_only"), "the member's election")
        yield member
