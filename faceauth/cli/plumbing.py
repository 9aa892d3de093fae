"""What every command shares: `--json`, `--home`, safe output and exit codes."""

import inspect
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import pydantic_core
import typer

from faceauth._util.files import creating
from faceauth._util.safe_text import for_terminal
from faceauth.cli.tables import lines_of
from faceauth.errors import DuplicateFaceError, InputError

if TYPE_CHECKING:
    from faceauth.auth import FaceAuth
    from faceauth.wiring.services import Services

Item = TypeVar("Item")
Command = Callable[..., bool | None]

Person = Annotated[str, typer.Argument(metavar="ID", help="The person's ID.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
LanguageOption = Annotated[str | None, typer.Option(help="A code from `faceauth languages`.")]
ReceiptOption = Annotated[Path | None, typer.Option(help="Save the signed receipt to this file.")]

_SHARED = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
    for name, default, annotation in (
        ("home", None, Annotated[Path | None, typer.Option(help="Instead of FACEAUTH_HOME.")]),
        ("as_json", False, Annotated[bool, typer.Option("--json", help="Print JSON.")]),
        ("context", None, typer.Context),
    )
]


class Run:
    """One run of a command."""

    def __init__(self, home: Path | None, as_json: bool, cleanup: ExitStack) -> None:
        self.home = home
        self.as_json = as_json
        self._cleanup = cleanup

    @cached_property
    def auth(self) -> "FaceAuth":
        from faceauth.auth import FaceAuth  # `compare` and `--help` need no database.

        return self.keep(FaceAuth(self.home))

    @cached_property
    def auth_to_decide(self) -> "FaceAuth":
        """The same, with its embedder on the way."""
        from faceauth.cli.head_start import load_embedder_meanwhile

        load_embedder_meanwhile(self.auth.settings)
        return self.auth

    @property
    def services(self) -> "Services":
        from faceauth.auth import services_of

        return services_of(self.auth)

    def keep(self, resource: AbstractContextManager[Item]) -> Item:
        """Open until the command ends."""
        return self._cleanup.enter_context(resource)

    @contextmanager
    def watching_subspace(self) -> Iterator[None]:
        """Told apart from the receipt, which goes to the person and must name nobody else."""
        had_model = self.services.deployment.has_model()
        yield
        if had_model and not self.services.deployment.has_model():
            names = (
                ", ".join(person.subject_id for person in self.auth.people(["outdated"]))
                or "nobody"
            )
            message = f"The subspace fitted on them is destroyed. After `faceauth fit`, enrol again: {names}."
            typer.echo(for_terminal(message), err=True)

    def show(self, data: object, *lines: str) -> None:
        if self.as_json:
            print(as_json(data))
        else:
            say(*lines)

    def table(
        self, data: object, headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str
    ) -> None:
        if self.as_json:
            print(as_json(data))
            return
        lines = lines_of(headings, rows)
        say(*(lines if len(lines) > 1 else [empty]))

    def receipt(self, path: Path | None, act: Callable[[], dict[str, Any]], line: str) -> None:
        """The file is opened first, so that a bad path stops the action instead of losing its receipt."""
        with ExitStack() as stack:
            file = stack.enter_context(creating(path)) if path else None
            receipt = act()
            if file:
                file.write(as_json(receipt).encode())
        self.show(receipt, line + (f" The receipt is in {path}." if path else ""))


def group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def command(
    app: typer.Typer, name: str | None = None, *, default: bool = False
) -> Callable[[Command], Command]:
    """Registers a function of a `Run`. Returning False exits with 1. A `default` needs no name."""

    def register(function: Command) -> Command:
        def wrapper(
            home: Path | None, as_json: bool, context: typer.Context, **arguments: Any
        ) -> None:
            if context.invoked_subcommand:
                return
            above = context.parent.params if context.parent else {}
            with ExitStack() as cleanup:
                run = Run(home or above.get("home"), as_json or bool(above.get("as_json")), cleanup)
                if function(run, **arguments) is False:
                    raise typer.Exit(1)

        own = list(inspect.signature(function).parameters.values())[1:]
        wrapper.__signature__ = inspect.Signature([*own, *_SHARED])  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in (*own, *_SHARED)}
        wrapper.__doc__ = function.__doc__
        app.command(name or function.__name__.replace("_", "-"))(wrapper)
        if default:
            app.callback(invoke_without_command=True)(wrapper)
        return function

    return register


def say(*lines: str) -> None:
    for line in lines:
        print(
            for_terminal(line)
            .encode(sys.stdout.encoding, "backslashreplace")
            .decode(sys.stdout.encoding)
        )


def as_json(data: object) -> str:
    return json.dumps(pydantic_core.to_jsonable_python(data), indent=2)


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is not a JSON object") from error


def fail(error: Exception, message: str) -> NoReturn:
    if isinstance(error, DuplicateFaceError):
        message = f"{message} (the other ID is {error.enrolled_as})"
    print(f"error: {for_terminal(message)}", file=sys.stderr)
    if "--json" in sys.argv:
        photos = {"photos": error.photos} if hasattr(error, "photos") else {}
        print(as_json({"error": type(error).__name__, "message": message} | photos))
    sys.exit(2)


def confirm(question: str, *, yes: bool) -> None:
    """For what a script must not do by accident: without a terminal it needs `--yes`."""
    if not yes and not sys.stdin.isatty():
        raise InputError(f"{question} Add --yes to go ahead")
    if not yes:
        typer.confirm(f"{for_terminal(question)} Go ahead?", abort=True, err=True)


@contextmanager
def progress(total: int, label: str) -> Iterator[Callable[[object], None]]:
    """Gives a function to call as each item is done."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=total)
        yield lambda _: bar.advance(task)


def with_progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    with progress(total, label) as advance:
        for item in items:
            yield item
            advance(item)


def words(values: Iterable[str]) -> list[str]:
    """`--scope a --scope b` and `--scope a,b` are the same."""
    return [word.strip() for value in values for word in value.split(",") if word.strip()]
