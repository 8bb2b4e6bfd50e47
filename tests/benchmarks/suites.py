"""The Tests page, with a large suite."""

from schemawright.app.project import Case
from tests.benchmarks import inputs


async def suites(stage):
    window, project = stage.window, inputs.with_suite(stage.bench)
    count = len(project.suites[0].cases)
    with inputs.model_url() as url:
        stage.use_model(url)
        await stage.step("show the cases", lambda: stage.show(project), lambda: window.show_page("tests"))
        page = window.tests
        page.choices.repeats.setCurrentIndex(page.choices.repeats.findData(1))
        await stage.step("run them", page.run)
    assert (page.runs.figures.done, page.runs.figures.passed) == (count, count * 9 // 10)
    await stage.step("add a case", lambda: page.cases.add([Case("One more")]))
    await stage.step("open the failures", lambda: page.side.opened.emit("Failures", lambda trial: trial.kind))
    await stage.step("load it from the history", lambda: page.runs.open_suite(page.suite))
