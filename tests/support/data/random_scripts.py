"""SQL scripts as people and tools write them, drawn from a seed.

About half are shaped like a dump. The rest also have statements that only the server can follow.
No value depends on the time, and few statements fail.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

# For each type, values that any mode takes, and then values that only a lax one does.
_VALUES: dict[str, tuple[list[str], list[str]]] = {
    "INT": (["0", "-7", "2147483647", "'12'", "1.5", "0x10", "TRUE", "1 + 2", "1e2"], ["'3x'"]),
    "TINYINT UNSIGNED": (["0", "255", "b'101'", "'7'"], ["300", "-1"]),
    "DECIMAL(8,2)": (["1.005", "-0.5", "'12.34'", "999999.99", "1e1"], ["1e9"]),
    "DOUBLE": (["0.1", "-1e-300", "1.7976931348623157e308", "'2.5'"], []),
    "FLOAT": (["0.1", "16777217", "3.4e38"], []),
    "VARCHAR(12)": (
        ["''", "'a;b'", "'it''s'", "'-- x'", "'/* y */'", "'é👍'", "N'n'", "'(,)'", "x'6162'"]
        + ["'a' 'b'", "CONCAT('a', ';')", "'#'", "'$$'", "'two\nlines'", "_latin1'z'"],
        ["'longer than the column'"],
    ),
    "CHAR(3) CHARACTER SET latin1": (["'é'", "'ab '", "''"], ["'abcd'"]),
    "TEXT": (["'DELIMITER ;'", "REPEAT('x', 300)", "'\"'", "'`'", "'VALUES (1)'"], []),
    "VARBINARY(8)": (["x''", "0x00FF", "_binary 'a'", "UNHEX('80')"], []),
    "DATE": (["'2024-02-29'", "'1962/2/18'", "20240131", "DATE '2001-01-01'"], ["'0000-00-00'"]),
    "DATETIME(3)": (["'2024-01-01 10:00:00.1235'", "'2024-01-01'"], ["'nonsense'"]),
    "TIMESTAMP NULL": (["'2024-03-31 02:30:00'", "'1999-12-31 23:59:59'"], []),
    "TIME": (["'-838:59:59'", "'1:2'", "1030"], []),
    "YEAR": (["2024", "'00'", "0", "69"], []),
    "BIT(9)": (["b'100000001'", "0", "511"], []),
    "ENUM('a','b c','1')": (["'a'", "'B C'", "2", "'1'"], ["'other'", "''"]),
    "ENUM('','yes')": (["''", "'yes'"], ["0", "'no'"]),
    "ENUM('ok','👍')": (["'ok'", "'👍'"], []),
    "SET('a','','b')": (["'a,b'", "''", "2", "3", "7"], ["'c'"]),
    "JSON": (
        ["'{}'", "'[1, 2.50, \"x\"]'", "JSON_OBJECT('n', 12345678901234567.891, 'p', 1.50)"],
        [],
    ),
}
_ESCAPED = [r"'a\'b'", r"'\\'", r"'\0\n\Z'", r"'\%'"]
_MODES = ["", "NO_AUTO_VALUE_ON_ZERO", "STRICT_ALL_TABLES", "ANSI_QUOTES,STRICT_ALL_TABLES"]
_MODES += ["NO_BACKSLASH_ESCAPES", "TRADITIONAL"]
_GAPS = [" "] * 8 + ["\n", "  \t", " /* a; 'b */ ", ' -- c; "d\n', " # e;\n"]


@dataclass
class _Table:
    name: str
    columns: list[str]  # The types of c0, c1 and so on, which follow the id.
    generates_ids: bool
    parent: "_Table | None"
    ids: list[int] = field(default_factory=list)  # Those that were given, and are still there.


class _Script(Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.lines: list[str] = []
        self.tables: list[_Table] = []
        self.mode = "STRICT_TRANS_TABLES"
        self.names = 0
        self.next_id = 0

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def say(self, *words: str) -> None:
        """Keywords come in either case, and anything may stand between the parts."""
        first = words[0].lower() if self.chance(0.2) else words[0]
        text = first + "".join(self.choice(_GAPS) + word for word in words[1:])
        self.lines.append(text + self.choice([";\n"] * 5 + [" ;\r\n", "; ", ";\n\n-- note\n"]))

    def new_name(self, stem: str) -> str:
        self.names += 1
        return self.choice([f"{stem}{self.names}"] * 3 + [f"`{stem} {self.names};`"])

    def value(self, column: str) -> str:
        if self.chance(0.1):
            return self.choice(["NULL", "DEFAULT"])
        good, lax = _VALUES[column]
        if column == "TEXT" and "BACKSLASH" not in self.mode:
            good = good + _ESCAPED
        is_lax = "STRICT" not in self.mode and self.mode != "TRADITIONAL"
        return self.choice(good + lax if is_lax else good)

    def create(self) -> None:
        parents = [table for table in self.tables if table.ids]
        table = _Table(
            self.new_name("t"),
            self.choices(list(_VALUES), k=self.randint(1, 4)),
            self.chance(0.6),
            self.choice(parents) if parents and self.chance(0.3) else None,
        )
        items = ["id INT NOT NULL" + " AUTO_INCREMENT" * table.generates_ids]
        items += [f"c{i} {column}" for i, column in enumerate(table.columns)]
        items += ["p INT", "PRIMARY KEY (id)"]
        if table.parent:
            items.append(f"FOREIGN KEY (p) REFERENCES {table.parent.name} (id) ON DELETE CASCADE")
        options = ["DEFAULT CHARSET=utf8mb4", *["ENGINE=InnoDB"] * self.chance(0.5)]
        options += ["AUTO_INCREMENT=50"] * (table.generates_ids and self.chance(0.3))
        if self.chance(0.3):
            self.say("DROP TABLE IF EXISTS", table.name)
        verb = self.choice(["CREATE TABLE", "CREATE TABLE IF NOT EXISTS"])
        self.say(verb, table.name, "(" + ",\n  ".join(items) + ")", *options)
        self.tables.append(table)

    def row(self, table: _Table, with_id: bool) -> list[str]:
        self.next_id += self.choice([1, 1, 100]) * 1000
        values = [self.value(column) for column in table.columns]
        values.append(
            str(self.choice(table.parent.ids)) if table.parent and table.parent.ids else "NULL"
        )
        if not with_id:
            return values
        if table.generates_ids and self.chance(0.3):
            return ["NULL", *values]
        table.ids.append(self.next_id)
        return [str(self.next_id), *values]

    def insert(self) -> None:
        table = self.choice(self.tables)
        for _ in range(self.randint(1, 3)):
            with_id = not table.generates_ids or self.chance(0.7)
            names = ["id"] * with_id + [f"c{i}" for i in range(len(table.columns))] + ["p"]
            listed = [f"({', '.join(names)})"] * (not with_id or self.chance(0.3))
            rows = (f"({','.join(self.row(table, with_id))})" for _ in range(self.randint(1, 4)))
            verb = self.choice(
                ["INSERT INTO"] * 6 + ["INSERT", "INSERT IGNORE INTO", "REPLACE INTO"]
            )
            self.say(
                verb, table.name, *listed, self.choice(["VALUES"] * 4 + ["VALUE"]), ",".join(rows)
            )

    def set_mode(self) -> None:
        self.mode = self.choice(_MODES)
        setting = f"SET SQL_MODE='{self.mode}'"
        self.lines.append(self.choice([f"{setting};\n", f"/*!40101 {setting} */;\n"]))

    def set_other(self) -> None:
        self.say("SET", self.choice(["time_zone = '+02:00'", "NAMES utf8mb4", "sql_notes = 0"]))

    def lock(self) -> None:
        self.say("LOCK TABLES", ", ".join(f"{table.name} WRITE" for table in self.tables))
        self.insert()
        self.say("UNLOCK TABLES")

    def transaction(self) -> None:
        self.say("START TRANSACTION")
        self.insert()
        self.say("COMMIT")

    def index(self) -> None:
        table, name = self.choice(self.tables).name, self.new_name("k")
        if self.chance(0.5):
            self.say("ALTER TABLE", table, f"ADD KEY {name} (id, p)")
        else:
            self.say("CREATE UNIQUE INDEX", name, "ON", table, "(id DESC)")

    def view(self) -> None:
        table = self.choice(self.tables).name
        self.say("CREATE VIEW", self.new_name("v"), f"AS SELECT id, ';' s FROM {table}")

    def program(self, head: str, body: str) -> None:
        end = self.choice(["$$", "//", ";;"])
        self.lines.append(f"\nDELIMITER {end}\n{head} BEGIN {body}; END{end}\nDELIMITER ;\n")

    def trigger(self) -> None:
        head = (
            f"CREATE TRIGGER {self.new_name('g')} BEFORE INSERT ON {self.choice(self.tables).name}"
        )
        self.program(f"{head} FOR EACH ROW", "SET NEW.p = NULL")

    def truncate(self) -> None:
        table = self.choice(self.tables)
        if all(other.parent is not table for other in self.tables):
            self.say(self.choice(["TRUNCATE TABLE", "DELETE FROM"]), table.name)
            table.ids.clear()

    def delete(self) -> None:
        table = self.choice(self.tables)
        if table.ids and not table.parent:
            self.say("DELETE FROM", table.name, f"WHERE id = {table.ids.pop()}")
            for other in self.tables:
                if other.parent:
                    other.ids.clear()

    def update(self) -> None:
        table = self.choice(self.tables)
        self.say("UPDATE", table.name, f"SET c0 = {self.value(table.columns[0])} WHERE id > 2000")

    def copy(self) -> None:
        table, name = self.choice(self.tables).name, self.new_name("copy")
        self.say("CREATE TABLE", name, "LIKE", table)
        self.say("INSERT INTO", name, "(id)", f"SELECT id FROM {table}")

    def variable(self) -> None:
        table = self.choice(self.tables)
        self.next_id += 1000
        self.say("SET", f"@id = {self.next_id - 1} + 1")
        self.say("INSERT INTO", table.name, self.choice(["(id) VALUES (@id)", "SET id = @id"]))

    def roll_back(self) -> None:
        self.say("START TRANSACTION")
        self.say("DELETE FROM", self.choice(self.tables).name)
        self.say("ROLLBACK")

    def call(self) -> None:
        name = self.new_name("r")
        self.program(
            f"CREATE PROCEDURE {name}()", f"UPDATE {self.choice(self.tables).name} SET p = NULL"
        )
        self.say("CALL", f"{name}()")

    def drop_index(self) -> None:
        table, name = self.choice(self.tables).name, self.new_name("k")
        self.say("CREATE UNIQUE INDEX", name, "ON", table, "(id)")
        forms = [f"DROP INDEX {name} ON {table}", f"ALTER TABLE {table} DROP KEY {name}"]
        self.say(self.choice(forms))

    def spell_ids(self) -> None:
        """What a statement reserves depends on how it gives its ids, and on the rows it skips."""
        name = self.new_name("ids")
        self.say("CREATE TABLE", name, "(id INT AUTO_INCREMENT PRIMARY KEY, n INT UNIQUE)")
        skips = self.chance(0.5)
        for statement in range(1, self.randint(3, 9)):
            rows = []
            for row in range(self.choice([1, 1, 3])):
                given = 100 * statement + 10 * row
                spellings = ["NULL"] * 4 + [f"{given}", f"'{given}'", f"0{given}", hex(given)]
                rows.append(f"({self.choice(spellings)}, {self.randrange(4) if skips else given})")
            self.say("INSERT IGNORE" if skips else "INSERT", name, "VALUES", ",".join(rows))

    def modify(self) -> None:
        table = self.choice(self.tables)
        if not table.parent:
            self.say("SET", "sql_mode = ''")
            self.mode = ""
            self.say("ALTER TABLE", table.name, "MODIFY p TINYINT NOT NULL")

    def show(self) -> None:
        self.lines.append(f"SHOW CREATE TABLE {self.choice(self.tables).name}\\G\n")
        self.insert()


def script(seed: int) -> str:
    """It names no database."""
    dice = _Script(seed)
    steps: list[Callable[[], None]] = [dice.insert] * 6 + [dice.create, dice.set_mode] * 2
    steps += [dice.set_other, dice.lock, dice.transaction, dice.index, dice.view, dice.trigger]
    steps += [dice.truncate]
    if dice.chance(0.4):
        steps += [dice.delete, dice.update, dice.copy, dice.variable, dice.roll_back, dice.call]
    dice.create()
    for _ in range(dice.randint(3, 12)):
        dice.choice(steps)()
    for step in (dice.drop_index, dice.spell_ids, dice.show, dice.modify):
        if dice.chance(0.3):
            step()
    return "".join(dice.lines)
