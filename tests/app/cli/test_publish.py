from dataclasses import replace

from schemawright.app.project import load_project, save_project
from tests.loopback import Turn


def test_a_published_version_is_exported_and_run_after_the_draft_has_changed(command, server):
    assert command("publish", "shop.json", "--tool", "search_help").out == "search_help v1\n"
    project = load_project("shop.json")
    before = project.named("search_help")
    save_project(project.with_changed(replace(before, name="look_up", description="New.")), "shop.json")
    (tool,) = command("export", "shop.json", "--target", "mcp", "--tool", "look_up@1").json["tools"]
    assert (tool["name"], tool["description"]) == ("search_help", before.description)
    server.play(Turn(calls=[("search_help", {"query": "x"})]), Turn("Done."))
    done = command("run", "shop.json", "Hi", "--model", "anthropic:m", "--base-url", server.url, "--tool", "look_up@1")
    assert done.status == 0 and "canned: two pages" in done.err
    assert "look_up v2\n" in command("publish", "shop.json").out
    assert "Nothing has changed" in command("publish", "shop.json").err
    assert command("export", "shop.json", "--target", "mcp", "--tool", "look_up@9").status == 2


def test_a_deletion_breaks_until_it_is_published(command):
    command("publish", "shop.json")
    project = load_project("shop.json")
    save_project(replace(project, definitions=project.definitions[1:]), "shop.json")
    assert command("diff", "shop.json").status == 1
    assert command("publish", "shop.json").out == "get_order_status retired\n"
    assert command("diff", "shop.json").status == 0


def test_a_changed_rule_is_not_called_safe(command):
    command("publish", "shop.json")
    project = load_project("shop.json")
    save_project(project.with_changed(replace(project.named("refund_order"), rules=())), "shop.json")
    (first, *_) = command("diff", "shop.json", "--format", "json").json["differences"]
    assert (first["senders"], first["readers"]) == ("safe", "unknown")


def test_an_export_says_that_rules_are_left_out_and_a_program_asks_instead(command):
    done = command("export", "shop.json", "--target", "anthropic", "--tool", "cancel_order", "--as", "python")
    assert "business rules of cancel_order are left out" in done.err and "needs_approval=True" in done.out
