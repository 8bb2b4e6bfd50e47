from dataclasses import replace
from pathlib import Path

import pytest

from schemawright.app.project import Definition, Project, save_project
from schemawright.app.project.versions import with_published


def schema(*choices, **more):
    return {"type": "object", "properties": {"size": {"type": "string", **({"enum": choices} if choices else more)}}}


def tools(*choices, key="inputSchema"):
    return {"tools": [{"name": "order", "inputSchema": schema("s"), key: schema(*choices)}]}


def test_a_break_fails_with_its_witness_in_text_and_json(command, saved):
    files = saved(tools("s", "m"), "a.json"), saved(tools("s"), "b.json")
    done = command("diff", *files)
    assert done.status == 1
    assert done.out.splitlines() == [
        '✕ order.size: The choice "m" was removed. [senders: breaks, readers: safe]',
        '    Valid before, not now: {"size": "m"}',
        "1 change: 1 breaking for senders.",
    ]
    done = command("diff", *files, "--format", "json")
    assert (done.status, done.json["verdict"]) == (1, "breaks")
    assert done.json["differences"][0]["witnesses"] == {"senders": {"size": "m"}}


@pytest.mark.parametrize(
    ("make", "flags", "status"),
    [
        (tools, [], 0),
        (tools, ["--for", "readers"], 1),
        (tools, ["--for", "both"], 1),
        (lambda *choices: tools(*choices, key="outputSchema"), [], 1),
        (schema, [], 1),
        (schema, ["--for", "senders"], 0),
    ],
)
def test_whom_a_new_choice_breaks(command, saved, make, flags, status):
    done = command("diff", saved(make("s"), "a.json"), saved(make("s", "m"), "b.json"), *flags)
    assert done.status == status and "[senders: safe, readers: breaks]" in done.out


def test_unknown_fails_unless_allowed(command, saved):
    files = saved(schema(pattern="^a+$"), "a.json"), saved(schema(pattern="^aa*$"), "b.json")
    assert [command("diff", *files, *flags).status for flags in ([], ["--allow-unknown"])] == [1, 0]


def test_a_bare_schema_is_compared_with_the_only_tool(command, saved):
    done = command("diff", saved(schema("s"), "a.json"), saved(tools("s"), "b.json"))
    assert (done.status, done.out) == (0, "No differences.\n")


def test_one_project_is_compared_with_its_versions(command):
    project = Project(definitions=(tool := Definition("t", "tool", "order", schema("s", "m")),))
    project = with_published(project, tool).with_changed(tool := replace(tool, schema=schema("s")))
    save_project(project := with_published(project, tool), Path("p.json"))
    assert command("diff", "p.json").out == "No differences.\n"
    for files in (["p.json"], ["p.json", "p.json"]):
        done = command("diff", *files, "--tool", "order@1")
        assert done.status == 1 and '"m" was removed' in done.out
    assert "has no version 3" in command("diff", "p.json", "--tool", "order@3").err
    save_project(replace(project, definitions=()), Path("q.json"))
    assert "order: The tool was removed." in command("diff", "q.json").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["shop.json"], "no published version"),
        (["tools.json"], "Give a second file"),
        (["shop.json", "missing.json"], "missing.json"),
        (["shop.json", "shop.json", "--tool", "nope"], "no definition named nope"),
    ],
)
def test_bad_input(command, saved, arguments, cause):
    saved(tools("s"))
    done = command("diff", *arguments)
    assert (done.status, done.out) == (2, "") and cause in done.err


def test_names_cannot_drive_the_terminal(command, saved):
    done = command("diff", saved(schema(), "a.json"), saved(schema() | {"required": ["\x1b[2J\nx"]}, "b.json"))
    assert "\\u001b[2J\\nx" in done.out and "\x1b" not in done.out
