"""A throwaway certificate authority, and what it signs."""

from dataclasses import dataclass
from pathlib import Path

from support.processes import run


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path


def _create(stem: Path, name: str, *options: str | Path) -> KeyPair:
    pair = KeyPair(Path(f"{stem}.crt"), Path(f"{stem}.key"))
    request = ["openssl", "req", "-x509", "-noenc", "-days", "2", "-subj", f"/CN={name}"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    run([*request, *key, "-keyout", pair.key, "-out", pair.certificate, *options])
    return pair


class Authority:
    """Keeps its files in `directory`. Nothing that one authority signs is valid for another."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(exist_ok=True)
        self._directory = directory
        self._own = _create(directory / "ca", "Headroom test authority")
        self.certificate = self._own.certificate

    def issue(self, name: str, *alternative_names: str) -> KeyPair:
        """For a server or a client. Alternative names read "DNS:localhost" or "IP:127.0.0.1"."""
        options: list[str | Path] = ["-CA", self.certificate, "-CAkey", self._own.key]
        options += ["-addext", "basicConstraints=critical,CA:FALSE"]
        if alternative_names:
            options += ["-addext", f"subjectAltName={','.join(alternative_names)}"]
        return _create(self._directory / name, name, *options)
