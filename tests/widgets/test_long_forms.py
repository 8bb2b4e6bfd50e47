"""Rows far down a long form are finished after the first are painted."""

from tests.widgets.driver import NAME


def wide(prefix):
    inner = {"type": "object", "properties": {"a": {"type": "string"}}}
    fields = {f"{prefix}{n}": inner if n % 7 == 0 else {"type": "string"} for n in range(1000)}
    return {"type": "object", "properties": fields}


def test_rows_end_up_right_though_they_are_replaced_or_opened_meanwhile(app):
    app.load(wide("first"))
    model = app.form.fields
    app.workspace.edit_schema("Replace", lambda _: wide("second"))
    app.workspace.edit_schema("Replace again", lambda _: wide("third"))
    assert app.form.select("/properties/third994/properties/a")

    def rows():
        return [(index.data(), model.hasChildren(index)) for n in range(1000) for index in [model.index(n, NAME)]]

    app.until(lambda: rows() == [(f"third{n}", n % 7 == 0) for n in range(1000)])
    assert app.form.slot.pointer == "/properties/third994/properties/a"
    assert model.rowCount(model.index(994, NAME)) == 2  # its field, and the row that adds one
