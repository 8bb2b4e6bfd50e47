"""Everything that the window can do, and where it stands in the menus."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QPushButton

from schemawright.app.project import outline
from schemawright.widgets.actions import Action, Entry
from schemawright.widgets.parts import add_choice
from schemawright.widgets.project_file import EXAMPLES
from schemawright.widgets.run_menus import history_menu, run_menu, tests_menu

if TYPE_CHECKING:
    from schemawright.widgets.window import Window

_KEY = QKeySequence.StandardKey  # not for Delete, which on X11 takes Ctrl+D as well


def build_menus(window: "Window") -> None:
    bar, actions, design = window.menuBar(), window.commands, window.design
    imports, definitions, fields = _imports(window), _definitions(window), _fields(window)
    for title, entries in {
        "&File": _file(window, imports),
        "&Edit": _edit(window) + definitions + _values(window),
        "F&ield": fields,
        "&Lint": _lint(window),
        "&Run": run_menu(window),
        "&Tests": tests_menu(window),
        "Hi&story": history_menu(window),
        "&View": _view(window),
    }.items():
        actions.fill(bar.addMenu(title), entries)
    actions.fill(window.top.import_menu, imports)
    actions.fill(design.sidebar.context_menu, definitions)
    actions.fill(design.form.context_menu, fields)


def _imports(window: "Window") -> list[Entry]:
    return [
        Action("Import a file…", window.import_file, "Ctrl+I"),
        Action("Import pasted text…", window.import_text, "Ctrl+Shift+V"),
        Action("Import from an MCP server…", window.import_server),
        Action("Draft from a sentence…", window.draft),
    ]


def _file(window: "Window", imports: list[Entry]) -> list[Entry]:
    file, recent = window.file, QMenu("Open &recent", window)

    def list_recent() -> None:
        recent.clear()
        for path in window.access.settings.recent:
            add_choice(recent, path, window.with_file, partial(file.open, Path(path)))
        if recent.isEmpty():
            recent.addAction("Nothing yet").setEnabled(False)

    recent.aboutToShow.connect(list_recent)
    examples = [
        Action(f"{title} example", partial(window.with_file, partial(file.open, path)))
        for title, path in EXAMPLES.items()
    ]
    return [
        Action("&New project", lambda: window.with_file(file.new), _KEY.New),
        Action("&Open…", lambda: window.with_file(file.open), _KEY.Open),
        recent,
        window.commands.fill(QMenu("Open an e&xample", window), examples),
        None,
        Action("&Save", lambda: window.with_file(file.save), _KEY.Save),
        Action("Save &as…", lambda: window.with_file(lambda: file.save(elsewhere=True)), "Ctrl+Shift+S"),
        Action("Rename the project…", window.rename_project),
        None,
        *imports,
        Action("&Export…", window.export, "Ctrl+E", lambda: window.workspace.definition),
        None,
        Action("&Quit", window.close, "Ctrl+Q"),
    ]


def _edit(window: "Window") -> list[Entry]:
    workspace = window.workspace

    return [
        Action("&Undo", workspace.undo.undo, _KEY.Undo, workspace.undo.canUndo),
        Action("&Redo", workspace.undo.redo, (_KEY.Redo, "Ctrl+Y", "Ctrl+Shift+Z"), workspace.undo.canRedo),
        None,
        Action("&Find", window.find_definition, _KEY.Find),
        Action("Command palette…", window.open_palette, ("Ctrl+K", "Ctrl+Shift+P")),
        None,
    ]


def _definitions(window: "Window") -> list[Entry]:
    design, workspace, listed = window.design, window.workspace, window.design.sidebar.list

    def chosen() -> object:
        return window.is_designing and workspace.definition

    def sendable() -> object:
        return workspace.definition and workspace.definition.kind != "type"

    return [
        Action("New &tool", lambda: design.new("tool"), "Ctrl+T"),
        Action("New &output schema", lambda: design.new("output"), "Ctrl+Shift+T"),
        Action("New shared type", lambda: design.new("type")),
        None,
        Action("Rename definition", design.rename, "F2", chosen, listed),
        Action("Duplicate definition", design.duplicate, "Ctrl+D", chosen, listed),
        Action("Switch between tool and output schema", design.convert, (), lambda: chosen() and sendable()),
        Action("Delete definition", design.delete, "Del", chosen, listed),
        Action("Where is this type used?", design.header.list_uses, (), design.header.used_in.isVisible),
        Action(
            "&Versions and publishing…",
            window.show_versions,
            "Ctrl+Shift+H",
            lambda: workspace.project.tools or workspace.project.outputs or workspace.project.versions,
        ),
        Action("Try in playground", window.try_in_playground, "Ctrl+R", sendable),
    ]


def _values(window: "Window") -> list[Entry]:
    design = window.design

    def pressing(title: str, button: QPushButton) -> Action:
        return Action(title, button.click, (), lambda: button.isVisible() and button.isEnabled())

    entries = [
        pressing("Add a canned result", design.results.add),
        pressing("Add a failure", design.results.add_failure),
        pressing("Add a result with planted instructions", design.results.add_planted),
        pressing("Remove the canned result", design.results.remove),
        pressing("Add a rule…", design.rules.add),
        pressing("Remove the rule", design.rules.remove),
        pressing("Generate a sample value", design.trial.generate),
        pressing("Keep the value as an example", design.trial.keep),
        pressing("Remove the example", design.trial.remove),
        pressing("Remove the schema of what it returns", design.drop_returns),
    ]
    return [None, window.commands.fill(QMenu("Results, rules and examples", window), entries)]


def _fields(window: "Window") -> list[Entry]:
    form, do, workspace = window.design.form, window.design.form.commands, window.workspace

    def shown() -> object:
        return form.isVisible()

    def chosen() -> object:
        return shown() and form.slot

    def field() -> object:
        return shown() and form.slot and form.slot.role == "field"

    def list_of_objects() -> object:
        return shown() and form.slot and outline.type_label(workspace.schema, form.slot.pointer) == "list of object"

    def reference() -> object:
        return (
            shown()
            and form.slot
            and "$ref" in outline.at(workspace.schema, outline.core(workspace.schema, form.slot.pointer))
        )

    return [
        Action("&Add field", do.add, "Ctrl+Return", shown),
        Action("Add field &inside", lambda: do.add(inside=True), "Ctrl+Shift+Return", chosen),
        Action("&Rename field", do.rename, (), field),
        Action("Change &type…", do.choose_type, ("Ctrl+Space", "Alt+Return"), chosen, form),
        Action("Toggle required", do.toggle_required, "Space", field, form),
        Action("Toggle may be null", do.toggle_nullable, "Shift+Space", chosen, form),
        None,
        Action("Cu&t", do.cut, _KEY.Cut, chosen, form),
        Action("&Copy", do.copy, _KEY.Copy, chosen, form),
        Action("&Paste", do.paste, _KEY.Paste, shown, form),
        Action("D&uplicate", do.duplicate, "Ctrl+D", field, form),
        Action("&Delete", do.delete, ("Del", "Backspace"), chosen, form),
        None,
        Action("Move up", lambda: do.move_by(-1), "Alt+Up", chosen, form),
        Action("Move down", lambda: do.move_by(1), "Alt+Down", chosen, form),
        Action("Move into the object above", do.indent, "Alt+Right", field, form),
        Action("Move out of its object", do.outdent, "Alt+Left", field, form),
        None,
        Action("Extract to a shared type…", do.extract, (), lambda: chosen() and not reference()),
        Action("Extract its items to a shared type…", lambda: do.extract(item=True), (), list_of_objects),
        Action("Inline the shared type", do.inline, (), reference),
        Action("Go to the shared type", do.go_to_type, "F12", lambda: reference() and do.shared_type()),
    ]


def _lint(window: "Window") -> list[Entry]:
    findings = window.design.findings

    def finding() -> object:
        return window.is_designing and findings.current

    return [
        Action("&Targets…", window.choose_targets),
        None,
        Action("&Next finding", findings.next, "F8", lambda: window.is_designing and findings.notes),
        Action("&Fix…", findings.open_fix, "Ctrl+.", lambda: finding() and findings.current and findings.current.fix),
        Action("Fix &all…", findings.open_fix_all, "Ctrl+Shift+F", lambda: window.workspace.definition),
        Action("&Silence this finding here", findings.silence, (), lambda: finding() and findings.can_silence),
        Action("Bring back silenced findings", findings.unsilence, (), lambda: window.workspace.definition),
        Action("Open the finding's source", findings.open_source, (), finding),
        None,
        Action("&Compatibility grid…", lambda: window.show_compatibility(0), "Ctrl+G"),
        Action("Capability &matrix…", lambda: window.show_compatibility(1)),
        Action("Request &budget and strict tools…", window.show_budget),
        Action("&Explain an error…", window.explain),
        Action("&Probe a provider…", window.probe),
    ]


def _view(window: "Window") -> list[Entry]:
    def theme(choice: str, title: str) -> Action:
        return Action(
            title, lambda: window.choose_theme(choice), checked=lambda: window.access.settings.theme == choice
        )

    def tab(number: int, title: str) -> Action:
        tabs = window.design.tabs
        return Action(title, lambda: tabs.choose(number), f"Alt+{number + 1}", tabs.buttons[number].isVisible)

    json = window.design.json
    return [
        Action("&Design", lambda: window.top.pages.choose(0), "Ctrl+1"),
        Action("&Playground", lambda: window.top.pages.choose(1), "Ctrl+2"),
        Action("&Tests", lambda: window.show_page("tests"), "Ctrl+3"),
        Action("&History", lambda: window.show_page("history"), "Ctrl+4"),
        None,
        *map(tab, range(5), ("Fields", "Returns", "Results", "Try a value", "Rules")),
        None,
        Action("Copy the JSON", json.copy, (), json.isVisible),
        Action(
            "Switch between source and as sent",
            lambda: json.tabs.choose(1 - json.tabs.current),
            "Ctrl+J",
            json.isVisible,
        ),
        None,
        theme("system", "Follow the system's theme"),
        theme("light", "Light theme"),
        theme("dark", "Dark theme"),
    ]
