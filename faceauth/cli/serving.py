"""serve, api-keys, links."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from faceauth._util.details import Details
from faceauth._util.extras import needing
from faceauth._util.files import creating
from faceauth._util.safe_text import for_terminal
from faceauth.cli.plumbing import Person, Run, command, group
from faceauth.cli.roster_options import Column, Encoding, Order, Sheet, Status, open_roster
from faceauth.errors import InputError
from faceauth.vocabulary import LinkKind, LivenessLevel, Role

app = group("")
keys_app = group("Keys for the HTTP service.")
links_app = group("One-time links to the enrolment page.")

DEFAULT_PORT = 8480


@command(app)
def serve(
    run: Run,
    host: Annotated[str, typer.Option(help="Any but loopback needs TLS or --proxy.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = DEFAULT_PORT,
    tls_cert: Annotated[Path | None, typer.Option(help="A certificate chain, as PEM.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its private key.")] = None,
    proxy: Annotated[
        str | None, typer.Option(help="The address, network or name of a proxy that ends TLS.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=64, help="Processes for pictures; by default, one for each core."),
    ] = None,
) -> None:
    """Run the HTTP service and the enrolment page."""
    with needing("server"):
        from faceauth.server.running import prepared

    if bool(tls_cert) != bool(tls_key):
        raise InputError("--tls-cert and --tls-key go together")
    with prepared(
        run.home, host, port, certificate=tls_cert, key=tls_key, proxy=proxy, workers=workers
    ) as ready:
        lines = [f"Serving on {ready.url}"]
        if not ready.auth.api_keys.list():
            lines.append("There is no key yet: run `faceauth api-keys create NAME`.")
        run.show({"url": ready.url, "workers": ready.workers}, *lines)
        sys.stdout.flush()
        ready.serve()


@command(keys_app, "list", default=True)
def list_keys(run: Run) -> None:
    """Show the keys, without their secrets."""
    keys = run.auth.api_keys.list()
    rows = (
        (key.name, key.role, key.liveness, key.created_at.astimezone(run.auth.settings.zone))
        for key in keys
    )
    run.table(keys, ("NAME", "ROLE", "LIVENESS", "CREATED"), rows, "There are no keys.")


@command(keys_app)
def create(
    run: Run,
    name: Annotated[str, typer.Argument(help="For a device, the door's name.")],
    role: Annotated[str, typer.Option(help="device, app, admin, desk or monitor.")] = "device",
    liveness: Annotated[
        str, typer.Option(help="The least it may ask for: none, passive or challenge.")
    ] = "none",
) -> None:
    """Make a key, and print it this once."""
    secret = run.auth.api_keys.create(
        name, Role.parse(role), liveness=LivenessLevel.parse(liveness)
    )
    run.show({"name": name, "key": secret}, secret)


@command(keys_app)
def revoke(run: Run, name: str) -> None:
    """End a key, from its next request."""
    run.auth.api_keys.revoke(name)
    run.show({"name": name, "revoked": True}, f"Revoked {name}.")


@command(links_app)
def issue(
    run: Run,
    subject_ids: Annotated[list[str] | None, typer.Argument(metavar="ID...")] = None,
    roster: Annotated[
        Path | None, typer.Option(help="For every ID in this CSV or .xlsx file.")
    ] = None,
    encoding: Encoding = "utf-8",
    date_order: Order = None,
    column: Column = None,
    status: Status = None,
    sheet: Sheet = None,
    manage: Annotated[
        bool, typer.Option("--manage", help="To see or erase one's data, not to enrol.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let the new face replace an enrolled one.")
    ] = False,
    valid_for: str = "3 days",
    name: Annotated[str | None, typer.Option(help="For one ID: the person's name.")] = None,
    email: Annotated[str | None, typer.Option(help="For one ID: their address.")] = None,
    site: Annotated[str | None, typer.Option(help="The site of the IDs given.")] = None,
    url: Annotated[
        str | None, typer.Option(help="The service's address, instead of `public_url`.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save them as CSV, for a mail merge.")
    ] = None,
) -> None:
    """Make a link for each person. It ends their earlier one."""
    from faceauth.access import mail_merge  # `--help` needs no database.
    from faceauth.access.links import Invitee
    from faceauth.access.roster_links import RosterLinks

    kind = LinkKind.MANAGE if manage else LinkKind.ENROLL
    rows = open_roster(roster, encoding, date_order, column, status, sheet) if roster else ()
    if (name or email) and len(subject_ids or []) != 1:
        raise InputError("--name and --email go with one ID; for more people, use --roster")
    invitees = [Invitee(each, Details(name, email, site)) for each in subject_ids or []]
    listed = RosterLinks(run.services.deployment, rows, kind)
    invitees += listed.invitees()
    if listed.left_out:
        message = f"No link for those who have left or are inactive: {', '.join(listed.left_out)}."
        typer.echo(for_terminal(message), err=True)
    service = url or run.auth.settings.public_url or f"http://localhost:{DEFAULT_PORT}"

    def issued() -> list[dict[str, str]]:
        links = run.auth.links.issue(invitees, kind, valid_for=valid_for, replace=replace)
        listed.take_end_dates()
        return mail_merge.rows_of(links, service, run.auth.settings.zone)

    if output is None:
        links = issued()
        run.show(links, *(f"{link['id']}: {link['url']}" for link in links))
        return
    with creating(output) as file:
        links = issued()
        file.write(mail_merge.as_csv(links))
    run.show({"file": output, "links": len(links)}, f"Wrote {output}. Links: {len(links)}.")


@command(links_app, "revoke")
def revoke_link(run: Run, subject_id: Person) -> bool:
    """End a person's link."""
    count = run.auth.links.revoke(subject_id)
    run.show({"revoked": count}, "Revoked." if count else "This person has no link.")
    return bool(count)
