"""Writes notes and runs the command line for these tests."""

from typer.testing import CliRunner

from thermite.cli.workspace import app

HEAD = {
    "summary": "How the shop is shipped",
    "tags": "[shipping, release, ci]",
    "sources": "[shop/ship.sh, https://example.com/runbook, <user>]",
    "updated": "2024-03-05",
}


def note(body="Shipping takes four minutes.", **fields):
    """A valid note, but for `fields`. None leaves a field out."""
    head = "".join(f"{name}: {value}\n" for name, value in (HEAD | fields).items() if value is not None)
    return f"---\n{head}---\n\n{body}\n"


def write(instance, name="shipping.md", text=None, **fields):
    text = note(**fields) if text is None else text
    file = instance / "knowledge" / name
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file


def run(instance, *arguments):
    return CliRunner().invoke(app, [*arguments, "--dir", str(instance)], catch_exceptions=False)
