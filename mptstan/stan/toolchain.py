"""Finding CmdStan and its compiler, or installing conda-forge's into the user's cache."""

import os
import platform
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from mptstan.errors import ToolchainError
from mptstan.stan.progress import Progress

INSTALLED_VERSION = "2.39"
OLDEST_VERSION = (2, 35)

# With its templates instantiated in a precompiled header, clang takes under half of gcc's time.
_CLANG = ["clangxx >=19,<24"] if platform.system() == "Linux" else []
# Eigen's assertions add a fifth to that, and Stan checks sizes and indices itself.
_SETTINGS = """
PRECOMPILED_HEADERS = true
CXXFLAGS_OPTIM = -fpch-instantiate-templates -DEIGEN_NO_DEBUG
O = 2
"""
_HEADER_RULE = "mptstan_header"
_FOR_THIS_CPU = re.compile(r"^[^#\n]*(-m(arch|cpu)=native|-xHost)", re.MULTILINE)


def cache_folder() -> Path:
    """The folder of the toolchain and the executables: `MPTSTAN_CACHE`, or the user's cache."""
    return Path(os.environ.get("MPTSTAN_CACHE") or user_cache_path("mptstan")).absolute()


@contextmanager
def locked(entry: Path) -> Iterator[None]:
    """Hold the right to build one entry of the cache, against all other processes."""
    from filelock import FileLock

    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{entry}.lock"):
            yield
    except OSError as error:
        raise ToolchainError(
            f"{entry.parent} cannot be written: {error.strerror or error}. "
            "Set MPTSTAN_CACHE to a folder with write access and free space."
        ) from None


@dataclass(frozen=True)
class Toolchain:
    """A CmdStan folder, and how to call `make` in it."""

    cmdstan: Path

    @property
    def version(self) -> str:
        """CmdStan's version, or nothing if the folder holds none."""
        makefile = self.cmdstan / "makefile"
        text = makefile.read_text(errors="replace") if makefile.is_file() else ""
        found = re.search(r"^CMDSTAN_VERSION := ([\d.]+\d)", text, re.MULTILINE)
        return found[1] if found else ""

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(int(part) for part in re.findall(r"\d+", self.version))

    @property
    def is_ours(self) -> bool:
        return (self.cmdstan / "make" / _HEADER_RULE).exists()

    @property
    def environment(self) -> dict[str, str]:
        """The variables for `make`. A conda build brings its own compiler."""
        variables = dict(os.environ)
        tools = self.cmdstan.parent
        compilers = [*tools.glob("*-conda-*-g++"), *tools.glob("*-apple-darwin*-clang++")]
        if self.is_ours:
            # Another project's flags would not match the precompiled header.
            variables = {n: x for n, x in variables.items() if not n.endswith("FLAGS")}
            compilers = [*tools.glob("*-conda-*-clang++"), *compilers]
        if compilers:
            variables["CXX"] = str(compilers[0])
            variables["PATH"] = os.pathsep.join([str(tools), *os.get_exec_path()])
        return variables

    @property
    def settings(self) -> list[str]:
        """The compiler and the flags that the user or the installation has chosen."""
        local, variables = self.cmdstan / "make" / "local", self.environment
        text = local.read_text(errors="replace") if local.is_file() else ""
        return [text, *(variables.get(x, "") for x in ["CXX", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"])]

    @property
    def is_portable(self) -> bool:
        """Whether its executables also run on other CPUs of this architecture."""
        return not any(map(_FOR_THIS_CPU.search, self.settings))

    def make(self, arguments: Sequence[str], scratch: Path, subject: str) -> None:
        """Run `make`, and end it with all its children if this process is interrupted."""
        with subprocess.Popen(
            [self._find_make(), "--silent", *arguments],
            cwd=self.cmdstan,
            env=self.environment | {"TMPDIR": str(scratch), "LC_MESSAGES": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                log = process.communicate()[0]
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                raise
        if process.returncode:
            lines = [line[:200] for line in log.replace(f"{scratch}/", "").splitlines() if line]
            raise ToolchainError(
                f"{subject} does not compile with the CmdStan in {self.cmdstan}:\n  "
                + "\n  ".join([*lines[-20:], *self._likely_causes(log)])
            )

    def _likely_causes(self, log: str) -> Iterator[str]:
        """What lies behind a failure of `make`, where that is not the program."""
        instead = "or set CMDSTAN=conda-forge to have mptstan fetch its own."
        if "No space left" in log:
            yield "A disk is full. Make room, or set TMPDIR and MPTSTAN_CACHE to other folders."
        elif not is_plain(self.cmdstan):
            yield f"make takes no blanks or punctuation in paths. Move CmdStan, {instead}"
        elif re.search("Permission denied|Read-only", log) and not os.access(self.cmdstan, os.W_OK):
            yield (
                f"{self.cmdstan} needs write access until CmdStan has built its own parts. Have "
                f"its owner compile one program with it, {instead}"
            )
        elif self.is_ours and re.search("No such file|No rule to make|file not found", log):
            yield f"Files are missing. Delete {self.cmdstan.parents[1]} to have it fetched again."

    def _find_make(self) -> str:
        """Return the path of `make`, after checking that a compiler is there too."""
        variables = self.environment
        search = variables.get("PATH")
        make = shutil.which(variables.get("MAKE", "make"), path=search)
        compilers = [*variables.get("CXX", "").split()[:1], "g++", "clang++"]
        if make is None or not any(shutil.which(name, path=search) for name in compilers):
            raise ToolchainError(
                f"The CmdStan in {self.cmdstan} needs {'a C++ compiler' if make else 'make'}, "
                "which was not found. Install it, or set CMDSTAN=conda-forge to have mptstan "
                "fetch a CmdStan that brings its own."
            )
        return make


def toolchain(progress: Progress) -> Toolchain:
    """Return the user's CmdStan if there is one, or else ours, installing it on first use."""
    named = os.environ.get("CMDSTAN")
    if named and named != "conda-forge":
        chosen = Toolchain(Path(named).absolute())
        if chosen.release < OLDEST_VERSION:
            found = f"CmdStan {chosen.version}" if chosen.version else "no CmdStan"
            raise ToolchainError(
                f"The variable CMDSTAN names {named}, which holds {found}. Point it at version "
                f"{'.'.join(map(str, OLDEST_VERSION))} or later, or unset it to have one fetched."
            )
        return chosen
    # Where CmdStanPy and CmdStanR install it.
    own = [] if named else [Toolchain(path) for path in Path.home().glob(".cmdstan/cmdstan-*")]
    if usable := [found for found in own if found.release >= OLDEST_VERSION]:
        return max(usable, key=lambda found: found.release)
    return _conda_forge(progress)


def _conda_forge(progress: Progress) -> Toolchain:
    prefix = cache_folder() / f"cmdstan-{INSTALLED_VERSION}-{platform.machine()}"
    complete, tools = prefix / "complete", Toolchain(prefix / "bin" / "cmdstan")
    if not (complete.exists() and tools.version):
        if not is_plain(prefix):
            raise ToolchainError(
                f"CmdStan cannot be built in {prefix}, as make takes no blanks or punctuation in "
                "paths. Set MPTSTAN_CACHE to a folder without them."
            )
        with locked(prefix):
            if not (complete.exists() and tools.version):
                shutil.rmtree(prefix, ignore_errors=True)  # What an interrupted try left.
                _install(prefix, progress)
                progress.stage("Preparing the compiler")
                _precompile_header(tools, prefix)
                complete.touch()
    return tools


def _precompile_header(tools: Toolchain, scratch: Path) -> None:
    """Build it under the installation's lock, so that no two compiles race for it."""
    with (tools.cmdstan / "make" / "local").open("a") as local:
        local.write(_SETTINGS)
    rule = tools.cmdstan / "make" / _HEADER_RULE
    rule.write_text("header: $(PRECOMPILED_MODEL_HEADER)\n")
    tools.make(["-f", "makefile", "-f", str(rule), "header"], scratch, "Stan's header")


def is_plain(path: Path) -> bool:
    """Whether `make`, which quotes nothing, can take the path."""
    return re.fullmatch(r"[\w/.+@-]+", str(path)) is not None


def _install(prefix: Path, progress: Progress) -> None:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    import rattler

    async def fetch(downloads: Path) -> None:
        packages = await rattler.solve(
            ["conda-forge"],
            [f"cmdstan {INSTALLED_VERSION}.*", *_CLANG],
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        megabytes = sum(package.size or 0 for package in packages) / 1e6
        progress.announce(
            f"Fetching CmdStan {INSTALLED_VERSION} and a C++ compiler from conda-forge, once: "
            f"{megabytes:.0f} MB to download, about 2 GB in {prefix}."
        )
        await rattler.install(packages, prefix, cache_dir=downloads, show_progress=False)

    progress.stage("Fetching CmdStan")
    with tempfile.TemporaryDirectory(dir=prefix.parent, ignore_cleanup_errors=True) as downloads:
        # In a thread of its own, because a notebook's already runs an event loop.
        loop = asyncio.new_event_loop()
        task = loop.create_task(fetch(Path(downloads)))
        with closing(loop), ThreadPoolExecutor(1) as pool:
            try:
                pool.submit(loop.run_until_complete, task).result()
            except Exception as error:
                raise ToolchainError(
                    "Bayesian fits need CmdStan and a C++ compiler. None was found, and fetching "
                    f'them from conda-forge failed: {error}\n  Run "mptstan setup" with a network '
                    "connection, or set CMDSTAN to the folder of a CmdStan."
                ) from None
            finally:
                loop.call_soon_threadsafe(task.cancel)
