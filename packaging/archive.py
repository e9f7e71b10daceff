"""Packs a built pinpoly with all that it takes from its conda environment. Run `./dev archive`.

The C library stays the host's, as the NVIDIA driver, name look-up and gconv's modules belong to it.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

GLIBC = re.compile(r"(ld-linux-x86-64|lib(c|m|dl|rt|pthread|resolv|util))\.so\.\d+")
# Packages that are compiled into the program, and so own no file of the archive.
COMPILED_IN = ["cli11", "fast_float", "nlohmann_json", "tomlplusplus"]
COMPILED_IN_WITH_CUDA = ["cuda-cudart-static", "cuda-nvtx-dev", "cccl"]

Package = dict[str, Any]


def output_of(*words: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, cwd=folder).stdout


def libraries_of(binaries: list[Path], prefix: Path) -> dict[str, Path]:
    """The file behind each name that the loader asks for."""
    found = {}
    for name, place in re.findall(r"^\s*(\S+) => (.*?)(?: \(0x.*)?$", ldd(binaries), re.MULTILINE):
        if GLIBC.fullmatch(Path(name).name):
            continue
        found[name] = Path(place).resolve()
        if not found[name].is_relative_to(prefix):
            sys.exit(f"archive: {name} is not from {prefix}: {place}")
    return found


def ldd(binaries: list[Path]) -> str:
    return output_of("env", "-u", "LD_LIBRARY_PATH", "-u", "LD_PRELOAD", "ldd", *binaries)


def oldest_glibc(binaries: list[Path]) -> str:
    needed = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", output_of("readelf", "-V", *binaries))
    return "{}.{}".format(*max((int(major), int(minor)) for major, minor in needed))


def package_info(package: Package, scratch: Path) -> Path:
    """A package's info folder, from the package cache, or fetched again if that was emptied."""
    cached = Path(package.get("extracted_package_dir") or scratch) / "info"
    if cached.is_dir():
        return cached
    folder = Path(tempfile.mkdtemp(dir=scratch))
    urllib.request.urlretrieve(package["url"], folder / "package")
    output_of("cmake", "-E", "tar", "xf", "package", folder=folder)
    for inner in folder.glob("info-*.tar.zst"):
        output_of("cmake", "-E", "tar", "xf", inner, folder=folder)
    return folder / "info"


def add_licences(packages: list[Package], prefix: Path, folder: Path, scratch: Path) -> None:
    lines = [
        "pinpoly's own licence is in pinpoly/. The rest of this archive is from these packages of",
        "conda-forge. Each one's folder has its licence as the package gives it, and the recipe",
        "that built it, which names its source code and holds any patches.",
        "",
    ]
    for package in sorted(packages, key=lambda package: package["name"]):
        name, info = package["name"], package_info(package, scratch)
        lines.append(f"{name:32} {package['version']:12} {package['license']}")
        (folder / name).mkdir()
        for part, target in (("licenses", folder / name), ("recipe", folder / name / "recipe")):
            if (info / part).is_dir():
                shutil.copytree(info / part, target, dirs_exist_ok=True)
        for file in package["files"]:  # GCC's libraries install theirs.
            if file.startswith("share/licenses/"):
                shutil.copy(prefix / file, folder / name)
    (folder / "README").write_text("\n".join(lines) + "\n")


def fill(root: Path, build: Path, prefix: Path, scratch: Path) -> None:
    output_of("cmake", "--install", build, "--prefix", root, "--strip")
    plugins = sorted(prefix.glob("lib/gdalplugins/*.so"))
    # TBB opens its allocator by name, where ldd cannot see it.
    opened = sorted(prefix.glob("lib/libtbbmalloc.so.?"))
    libraries = libraries_of([root / "bin/pinpoly", *plugins, *opened], prefix)
    files = {Path("lib", name): path for name, path in libraries.items()}
    data = [*prefix.glob("share/proj/*"), *prefix.glob("share/gdal/*")]
    files |= {path.relative_to(prefix): path.resolve() for path in [*plugins, *opened, *data]}
    files[Path("share/pinpoly/cacert.pem")] = prefix / "ssl/cacert.pem"
    for name, source in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / name)

    # Conda's libraries already look beside themselves, so only the program has to be told.
    program = (root / "bin/pinpoly").rename(root / "lib/pinpoly")
    script = scratch / "rpath.cmake"
    script.write_text('file(RPATH_SET FILE "${program}" NEW_RPATH "$ORIGIN")')
    output_of("cmake", f"-Dprogram={program}", "-P", script)
    libraries_of([program, *root.glob("lib/gdalplugins/*.so")], root)
    shutil.copy(Path(__file__).with_name("launcher"), root / "bin/pinpoly")

    used = {str(path.relative_to(prefix)) for path in files.values()}
    has_cuda = "no CUDA" not in output_of(program, "--version")
    names = COMPILED_IN + (COMPILED_IN_WITH_CUDA if has_cuda else [])
    packages = [json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json")]
    packages = [p for p in packages if p["name"] in names or not used.isdisjoint(p["files"])]
    add_licences(packages, prefix, root / "share/licenses", scratch)


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    member.mode = member.mode & 0o755 | 0o644
    return member


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of a finished build")
    parser.add_argument("prefix", type=Path, help="the environment that it was built in")
    parser.add_argument("folder", type=Path, help="where the archive goes")
    options = parser.parse_args()
    version = output_of(options.build / "pinpoly", "--version").split()[1]
    name = f"pinpoly-{version}-linux-x86_64"
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.folder) as temporary:
        scratch = Path(temporary).resolve()
        root = scratch / name
        fill(root, options.build, options.prefix.resolve(), scratch)
        glibc = oldest_glibc([root / "lib/pinpoly", *root.glob("lib/**/*.so*")])
        with tarfile.open(scratch / "packed", "w:gz", compresslevel=6) as archive:
            archive.add(root, name, filter=without_owner)
        path = (scratch / "packed").replace(options.folder / f"{name}.tar.gz")
    print(f"{path}: {path.stat().st_size / 1e6:.0f} MB, for glibc {glibc} or later")


if __name__ == "__main__":
    main()
