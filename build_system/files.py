"""Folders as values."""

import shutil
from collections.abc import Mapping
from pathlib import Path

# Contents by relative path.
Files = Mapping[Path, bytes]


def read_files(folder: Path) -> Files:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def write_files(folder: Path, files: Files) -> None:
    """Makes `folder` hold exactly these files."""
    shutil.rmtree(folder, ignore_errors=True)
    for path, content in files.items():
        update(folder / path, content)


def update(file: Path, content: str | bytes) -> None:
    """Leaves a file that is right untouched, since cargo rebuilds by file times."""
    data = content.encode() if isinstance(content, str) else content
    if not file.exists() or file.read_bytes() != data:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
