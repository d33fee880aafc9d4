"""Keys and files of the stock `age`, which shares no code with Headroom."""

import shutil
import subprocess
from pathlib import Path

from support.environment import unavailable
from support.processes import run


class Key:
    def __init__(self, file: Path) -> None:
        if not shutil.which("age-keygen"):
            unavailable("age is not installed; scripts/test says why")
        run(["age-keygen", "-o", file])
        self.file = file
        self.recipient = run(["age-keygen", "-y", file]).strip()
        self.secret = file.read_text().split()[-1]

    @property
    def to(self) -> list[str]:
        return ["--recipient", self.recipient]

    @property
    def opens(self) -> list[str]:
        return ["--identity", str(self.file)]

    def decrypt(self, file: Path) -> bytes:
        return subprocess.check_output(["age", "--decrypt", "-i", self.file, file])

    def encrypt(self, plain: bytes) -> bytes:
        return subprocess.check_output(["age", "-r", self.recipient], input=plain)
