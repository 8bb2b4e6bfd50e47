"""`uv run python tests/app/cli/test_docs.py` writes the reference in docs/cli.md afresh."""

import io
import os
import re
from contextlib import redirect_stdout, suppress
from pathlib import Path
from unittest import mock

from schemawright.app.cli import COMMANDS, main

DOCS = Path(__file__).parents[3] / "docs"
MARK = "<!-- The rest is generated: uv run python tests/app/cli/test_docs.py -->\n"


def help_of(*command):
    with redirect_stdout(io.StringIO()) as text, suppress(SystemExit), mock.patch.dict(os.environ, COLUMNS="112"):
        main([*command, "--help"])
    return f"```text\n{text.getvalue()}```\n"


def current_page():
    head = (DOCS / "cli.md").read_text(encoding="utf-8").partition(MARK)[0]
    sections = [f"## Reference\n\n{help_of()}", *(f"### {name}\n\n{help_of(name)}" for name in COMMANDS)]
    return head + "\n".join([MARK, *sections])


def test_the_reference_is_current():
    def words(page):  # each version of Python wraps lines in its own way
        return page.split()

    assert words((DOCS / "cli.md").read_text(encoding="utf-8")) == words(current_page()), __doc__


def test_the_python_examples_run(command, monkeypatch):
    from tests.loopback import Loopback, Turn

    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(encoding="utf-8"), re.S)
    Path("shop.json").rename("shop.schemawright.json")
    names = {}
    with Loopback(Turn(calls=[("get_order_status", {"order_id": "48213"})]), Turn("Shipped.")) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
        for block in blocks:
            exec(block, names)
    assert names["report"].answer == "Shipped." and "packed" in str(server.requests[1].body)


if __name__ == "__main__":
    (DOCS / "cli.md").write_text(current_page(), encoding="utf-8")
