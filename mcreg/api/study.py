"""`study`: how the methods fare on repeated draws of simulated data."""

from __future__ import annotations

from mcreg.api.job import Job
from mcreg.api.public import Names, Numbers, Place, options_from, public
from mcreg.api.result import Findings, StudyFindings
from mcreg.options import Grid, Options, Replication, Scenario, Selection, SolverOptions
from mcreg.options.simulation import SCENARIOS
from mcreg.selection.methods import Tuning
from mcreg.simulation.generate import require_room
from mcreg.simulation.study import Study

_FEW_REPLICATES = 4  # up to this many, starting processes costs more than it saves


@public("study")
def study(
    *,
    model: str = "1", n: int | None = None, p: int | None = None, q: int | None = None,
    seed: int = 1, setting: Numbers | None = None, methods: Names | None = None,
    replicates: int = 100, folds: int = 5, refine: bool = False, tau: Numbers | None = None,
    lambda_: Numbers | None = None, n_lambda: int | None = None, lambda_ratio: float | None = None,
    out: Place | None = None, overwrite: bool = False, jobs: int | None = None,
    scheduler: str | None = None, quiet: bool = False, tol: float = 0.0001, max_iter: int = 100000,
) -> Findings:  # fmt: skip
    """Run a simulation study.

    Parameters
    ----------
    {options}

    Returns
    -------
    Findings
        Its `tables["study"]` has the statistics, and `tables["replicates"]` the values behind
        them.
    """
    return _study(options_from("study", locals()))


def _study(options: Options) -> Findings:
    scenario, plan = options[Scenario], options[Replication]
    defaults = SCENARIOS[scenario.model]
    settings = (scenario.p,) if scenario.model == "low-dim" and scenario.p else defaults.settings
    scenarios = [scenario.at(each) for each in (plan.setting[::-1] if plan.setting else settings)]
    require_room(scenarios[-1])
    methods = plan.methods or defaults.methods
    resolved = {"setting": [each.setting for each in scenarios], "methods": methods}
    job = Job(options, scenarios[-1].recorded() | resolved)
    selection = Selection(folds=plan.folds, refine=plan.refine)
    work = Study(methods, Tuning("none", options[Grid], selection, options[SolverOptions]))
    processes = len(scenarios) * plan.replicates > _FEW_REPLICATES
    with job.workers("replicates", processes) as workers:
        tables, job.notices = work.run(scenarios, plan.replicates, workers)
    return job.finish(StudyFindings(job.manifest(), tables))
