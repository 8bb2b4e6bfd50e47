"""What a run will send and cost, before it begins."""

from collections.abc import Container
from dataclasses import dataclass

from schemawright.app.adapt.request import estimated_tokens
from schemawright.app.project.bundle import contract_of
from schemawright.app.project.model import Project
from schemawright.app.run.models import connection_for
from schemawright.app.run.summary import dollars
from schemawright.app.schema.values import count
from schemawright.app.suites.experiment import Experiment
from schemawright.providers.messages import Usage
from schemawright.providers.prices import cost_of

_REPLY = 100  # tokens. A model that thinks writes many more, which is what the cap is for.
_PREAMBLE = 200  # tokens that a provider adds to explain tools


@dataclass(frozen=True)
class Estimate:
    trials: int
    requests: int
    cost: float | None  # US dollars

    def __str__(self) -> str:
        cost = f"about {dollars(self.cost)}" if self.cost and self.cost >= 0.0001 else dollars(self.cost)
        return f"{'about ' * (self.requests != self.trials)}{count(self.requests, 'request')}, {cost}"


def estimate(experiment: Experiment, share: float = 1) -> Estimate:
    """For that share of its trials. It needs no key, and blocks."""

    def tokens(project: Project, withheld: Container[str] = ()) -> int:
        return sum(estimated_tokens(contract_of(project, tool)) for tool in project.tools if tool.id not in withheld)

    usual, requests, read = tokens(experiment.project, experiment.withheld), 0, 0
    for case in experiment.suite.cases:
        rounds = min(len(case.calls) + 1, experiment.max_rounds) if case.whole else 1
        said = (
            len(experiment.project.system) + len(case.prompt) + sum(len(message.text) for message in case.earlier)
        ) // 4
        requests += rounds
        read += rounds * (_PREAMBLE + said + (tokens(Project(definitions=case.tools)) if case.tools else usual))
    # Priced as that many requests of the mean size, since one very long request has a rate of its own.
    mean, specs = Usage(read // max(requests, 1), _REPLY), experiment.request.specs
    costs = [cost_of(*connection_for(spec), mean) for spec in specs]
    each = requests * len(experiment.variants) * experiment.repeats * share
    cost = None if None in costs else each * sum(cost or 0 for cost in costs)
    return Estimate(round(experiment.trials * share), round(each * len(specs)), cost)
