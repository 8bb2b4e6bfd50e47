import json

import pytest

from schemawright.app.formats.loading import load_file
from schemawright.app.project.fields import with_keyword
from schemawright.widgets.design.field_model import DESCRIPTION


@pytest.mark.corpus
def test_every_schema_opens_survives_an_edit_and_its_undo_and_judges_the_same(app, corpus):
    paths = sorted(corpus.glob("schemas/*/*.json"))
    judged = 0
    for path in paths:
        app.workspace.open(load_file(path).project)
        form = app.form
        form.setCurrentIndex(first := form.fields.index(0, 0))
        form.viewport().repaint()
        if form.slot:
            form.commands.typed(first.siblingAtColumn(DESCRIPTION), "Edited")
        else:  # it has no fields
            app.workspace.edit_schema("Describe", lambda schema: with_keyword(schema, "", "description", "Edited"))
        assert app.workspace.undo.count() == 1, path

        labelled = corpus / "instances" / path.parent.name / path.name
        instances = json.loads(labelled.read_bytes()) if labelled.exists() else {}
        for label, values in instances.items():
            assert all(app.workspace.contract.validator.is_valid(value) is (label == "valid") for value in values), path
            judged += len(values)
        app.workspace.undo.undo()
        assert json.dumps(app.schema) == json.dumps(json.loads(path.read_bytes())), path
    assert len(paths) > 1000 and judged > 4000
