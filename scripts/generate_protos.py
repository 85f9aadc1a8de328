"""Generates src/citewell/v1 from protos/. With --check, fails if what is there is out of date."""

import argparse
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "src" / "citewell" / "v1"
INDEX = '''"""Every message, enum and stub of citewell.v1. Generated from protos/; do not edit."""

import importlib as _importlib
import typing as _typing

{messages}

# Stubs load when first used, so that a process which needs only messages does not import gRPC.
if _typing.TYPE_CHECKING:
{stubs}
else:
    _STUBS = {{
{modules}
    }}

    def __getattr__(name):
        if name not in _STUBS:
            raise AttributeError(f"module {{__name__!r}} has no attribute {{name!r}}")
        return getattr(_importlib.import_module(_STUBS[name], __name__), name)

    def __dir__():
        return [*globals(), *_STUBS]

    __all__ = [name for name in __dir__() if not name.startswith("_")]
'''


def exported_names(file: FileDescriptorProto) -> Iterator[tuple[str, str]]:
    module = Path(file.name).stem + "_pb2"
    for message in file.message_type:
        yield module, message.name
    for enum in file.enum_type:
        yield module, enum.name
        yield from ((module, value.name) for value in enum.value)
    for service in file.service:
        for name in (f"{service.name}Stub", f"{service.name}Servicer", f"add_{service.name}Servicer_to_server"):
            yield f"{module}_grpc", name


def package_index(files: FileDescriptorSet) -> str:
    names = [pair for file in files.file for pair in exported_names(file)]
    stubs = [(module, name) for module, name in names if module.endswith("_grpc")]
    messages = [pair for pair in names if pair not in stubs]
    return INDEX.format(
        messages="\n".join(f"from .{module} import {name} as {name}" for module, name in messages),
        stubs="\n".join(f"    from .{module} import {name} as {name}" for module, name in stubs),
        modules="\n".join(f'        "{name}": ".{module}",' for module, name in stubs),
    )


def generate() -> dict[str, str]:
    protos = sorted((ROOT / "protos").rglob("*.proto"))
    plugins = Path(sysconfig.get_path("scripts"))
    with tempfile.TemporaryDirectory() as folder:
        descriptors = Path(folder) / "descriptors"
        command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'protos'}", f"-o{descriptors}"]
        command += [f"--plugin=protoc-gen-{name}={plugins / f'protoc-gen-{name}'}" for name in ("mypy", "mypy_grpc")]
        command += [f"--python_out={folder}", f"--grpc_python_out={folder}"]
        command += [f"--mypy_out=quiet:{folder}", f"--mypy_grpc_out=quiet:{folder}"]
        subprocess.run([*command, *map(str, protos)], check=True)
        files = FileDescriptorSet.FromString(descriptors.read_bytes())
        generated = {path.name: path.read_text("utf-8") for path in (Path(folder) / "citewell" / "v1").iterdir()}
    without_service = {f"{Path(file.name).stem}_pb2_grpc" for file in files.file if not file.service}
    kept = {name: text for name, text in generated.items() if Path(name).stem not in without_service}
    return kept | {"__init__.py": package_index(files)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    wanted = generate()
    present = {path.name: path.read_text("utf-8") for path in TARGET.glob("*.py*") if path.is_file()}
    stale = sorted(name for name in wanted.keys() | present.keys() if wanted.get(name) != present.get(name))
    if check and stale:
        print(f"Generated code is out of date; run `make protos`: {', '.join(stale)}", file=sys.stderr)
        return 1
    for name in stale:
        if name in wanted:
            (TARGET / name).write_text(wanted[name], "utf-8")
        else:
            (TARGET / name).unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main())
