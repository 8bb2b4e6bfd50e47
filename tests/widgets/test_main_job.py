"""The main job as a new user does it: build a tool, clear a finding, run it, export, save and reopen."""

import json

import pytest
from PySide6.QtWidgets import QApplication

from schemawright.app.run import events
from schemawright.widgets.dialogs.download import DownloadDialog
from schemawright.widgets.playground.transcript import has_card
from tests.loopback import Turn
from tests.widgets.driver import REQUIRED


def build_a_tool(app):
    app.menu("New project")
    app.settle()
    app.press("New tool")
    app.type("get_weather")
    app.keys("Return")
    app.type("Get the current weather in a city.")
    app.keys("Ctrl+Return")
    app.type("city?: string Name of the city")
    app.keys("Return", "Escape")

    assert app.findings == ["optional-property"]
    app.click_row(app.design.findings.list, 0)
    assert app.form.slot.name == "city"
    app.click_field("/properties/city", REQUIRED)
    assert app.findings == []

    app.press("Results")
    app.press("Add result")
    app.type("Sunny, 23 degrees")


def export_save_and_reopen(app, start, tmp_path):
    app.menu("Export…")
    app.settle()
    app.answer("Copy")
    (tool,) = json.loads(QApplication.clipboard().text())["tools"]
    assert (tool["name"], tool["strict"], tool["input_schema"]["required"]) == ("get_weather", True, ["city"])

    app.menu("Save")
    app.pick_file(tmp_path / "weather")
    app.settle()
    assert app.window.saved.text() == "Saved"
    assert (tmp_path / "weather.schemawright.json").exists()

    (reopened,) = start().workspace.project.definitions  # a new window goes on where the last one stopped
    assert (reopened.name, reopened.schema) == ("get_weather", app.schema)
    assert reopened.results[0].content == "Sunny, 23 degrees"


def steps(playground):
    return list(filter(has_card, playground.transcript.steps))


def test_on_a_scripted_server(app, start, server, tmp_path):
    build_a_tool(app)
    server.play(Turn(calls=[("get_weather", {"city": "Oslo"})]), Turn("It is sunny."))
    app.use_server(server)
    playground = app.send("What is the weather in Oslo?")
    assert [type(step) for step in steps(playground)] == [
        events.Prompted,
        events.Replied,
        events.Returned,
        events.Replied,
    ]
    assert "Valid against your source schema" in app.texts(playground.inspector)
    assert server.requests[1].body["messages"][-1]["content"] == "Sunny, 23 degrees"
    export_save_and_reopen(app, start, tmp_path)


@pytest.mark.model
def test_on_the_built_in_model(app, start, tmp_path):
    build_a_tool(app)
    playground = app.send("What is the weather in Oslo right now?", wait=0)
    if app.until(lambda: app.dialog(DownloadDialog) or playground.transcript.steps, 300) is app.dialog(DownloadDialog):
        app.answer("Download")
    app.settle(900)
    _, call, result, *_, answer = steps(playground)
    assert call.checks[0].passed and "oslo" in call.checks[0].value["city"].lower()
    assert result.result.content == "Sunny, 23 degrees"
    assert answer.reply.message.text.strip() and not answer.discarded
    export_save_and_reopen(app, start, tmp_path)
