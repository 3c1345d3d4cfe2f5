"""Packs a built toolchain into an archive that installs without a compiler or LLVM's headers."""

import io
import json
import tarfile
import time
from pathlib import Path

from . import installer
from .files import read_files
from .layout import ROOT, project_version
from .toolchain import Parts

# The modules that `installer` imports, itself included.
MODULES = ("__init__", "files", "installer", "releases", "rustup", "shell", "toolchain")
DOCUMENTS = ("README.md", "LICENSE-APACHE", "LICENSE-MIT")
INSTALL = """\
#!/usr/bin/env python3
import sys
from pathlib import Path

if sys.version_info < (3, 11):
    sys.exit("error: the installer needs Python 3.11 or newer")
sys.dont_write_bytecode = True

from build_system.installer import main

sys.exit(main(Path(__file__).resolve().parent))
"""


def write_archive(builds: list[Parts], folder: Path) -> Path:
    """The builds differ only in their plugins."""
    parts = builds[0]
    facts = {"llvms": [it.llvm for it in builds], "host": parts.host}
    copied = [*DOCUMENTS, *(f"build_system/{module}.py" for module in MODULES)]
    programs = {
        "install": INSTALL.encode(),
        installer.DRIVER: parts.driver.read_bytes(),
        **{installer.plugin_name(it.llvm): it.plugin.read_bytes() for it in builds},
    }
    data = {
        installer.FACTS: json.dumps(facts).encode(),
        **{name: (ROOT / name).read_bytes() for name in copied},
        **{f"docs/{path}": content for path, content in read_files(ROOT / "docs").items()},
        **{f"library/{path}": content for path, content in parts.library.items()},
    }

    top = f"autodiff-{project_version()}-{parts.host}"
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{top}.draft"
    with tarfile.open(draft, "w:gz", compresslevel=6) as archive:
        for name, content in (programs | data).items():
            entry = tarfile.TarInfo(f"{top}/{name}")
            entry.size, entry.mtime = len(content), int(time.time())
            entry.mode = 0o755 if name in programs else 0o644
            archive.addfile(entry, io.BytesIO(content))
    return draft.replace(folder / f"{top}.tar.gz")
