"""What TiDB's optimizer knows."""

from support.processes import wait_until
from support.sql import SqlEndpoint


def analyzed_columns(server: SqlEndpoint, database: str, table: str) -> int:
    return int(
        server.value(
            "SELECT COUNT(*) FROM mysql.stats_histograms h JOIN information_schema.TABLES t"
            " ON t.TIDB_TABLE_ID = h.table_id WHERE t.TABLE_SCHEMA = %s AND t.TABLE_NAME = %s"
            " AND NOT is_index AND stats_ver > 0 AND distinct_count > 0",
            database,
            table,
        )
    )


def stored_sample(server: SqlEndpoint, database: str, table: str) -> int:
    """The SAMPLES option that the table keeps, or 0."""
    found = server.query(
        "SELECT sample_num FROM mysql.analyze_options o JOIN information_schema.TABLES t"
        " ON t.TIDB_TABLE_ID = o.table_id WHERE t.TABLE_SCHEMA = %s AND t.TABLE_NAME = %s",
        database,
        table,
    )
    return int(found[0][0]) if found else 0


def assert_estimate_is_close(server: SqlEndpoint, table: str, condition: str) -> None:
    """Within a factor of two. The server loads a column's statistics once a query needs them."""
    actual = server.value(f"SELECT COUNT(*) FROM {table} WHERE {condition}")
    assert actual > 0

    def close() -> bool:
        plan = server.query(f"EXPLAIN SELECT * FROM {table} WHERE {condition}")
        return "pseudo" not in str(plan) and actual / 2 <= float(plan[0][1]) <= actual * 2

    wait_until(close, f"an estimate near {actual} rows", interval=1)
