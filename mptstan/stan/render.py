"""Printing Stan programs from the Jinja templates."""

import textwrap
from collections.abc import Iterable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket

from mptstan.stan.identifiers import comment
from mptstan.stan.toolchain import cache_folder

_PACKAGE = Path(__file__).parent.parent
# Inside the package when installed from a wheel, beside it in a checkout.
_FOLDERS = [_PACKAGE / "stan_templates", _PACKAGE.parent / "stan_templates"]


def render(template: str, context: Mapping[str, object]) -> str:
    """Fill in `stan_templates/<template>.stan.j2`."""
    return _indented(_environment().get_template(f"{template}.stan.j2").render(context))


def _indented(program: str) -> str:
    """Indent by braces, so that macros can nest freely. A lone `//` stands for an empty line."""
    lines: list[str] = []
    depth = 0
    for line in filter(None, map(str.strip, program.split("\n"))):
        code = line.partition("//")[0].strip()
        depth -= code.startswith("}")
        if line != "//":
            lines.append("  " * depth + line)
        elif not lines[-1].endswith("{"):
            lines.append("")
        depth += code.endswith("{")
    return "\n".join(lines) + "\n"


class _CompiledTemplates(FileSystemBytecodeCache):
    """Saves a fifth of a second at each start. Rendering must work without a writable cache."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError):
            super().load_bytecode(bucket)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDERS),
        bytecode_cache=_CompiledTemplates(str(cache_folder() / "templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        comment=comment, listing=_listing, number=_number, paragraph=_paragraph
    )
    return environment


def _paragraph(text: str) -> str:
    return "\n".join(f"// {comment(line)}" for line in textwrap.wrap(comment(text), 80)) or "//"


def _listing(names: Iterable[str], title: str) -> str:
    return _paragraph(f"{title}: {'; '.join(names) or 'none'}")


def _number(value: Fraction) -> str:
    """Write a constant exactly where that is short: 2, 0.25, 1.0 / 3."""
    if value.denominator == 1 and value < 2**31:
        return str(value)
    if Fraction(repr(float(value))) != value and max(value.numerator, value.denominator) < 10**4:
        return f"{value.numerator}.0 / {value.denominator}"
    return repr(float(value))
