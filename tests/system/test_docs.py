"""Runs the manual's snippets, each page in a home of its own."""

import re
from pathlib import Path

import pytest
import typer.main

import faceauth
from faceauth.cli.commands import whole_app

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_snippets_work(page, follow):
    follow(page)


@pytest.mark.parametrize(
    "page", [*PAGES, CHECKOUT / "faceauth/expressions/models/README.md"], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        path = page.parent / target if target else page
        headings = re.findall(r"^#+ (.*)", path.read_text(errors="replace"), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]


def test_every_setting_and_command_is_in_the_manual():
    settings, commands = (
        (CHECKOUT / f"docs/{name}.md").read_text() for name in ("settings", "cli")
    )
    assert [
        name for name in faceauth.settings.Settings.model_fields if f"`{name}`" not in settings
    ] == []
    assert [
        name for name in typer.main.get_command(whole_app()).commands if f"`{name}" not in commands
    ] == []
