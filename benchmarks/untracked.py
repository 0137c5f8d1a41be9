"""The work of `steelflow compare` on the same workers, with neither Prefect nor MLflow.

python benchmarks/untracked.py STUDY-AS-JSON
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from steelflow import storage
from steelflow.data.load import load_table
from steelflow.evaluation.comparison import assemble
from steelflow.evaluation.plan import plan_cv
from steelflow.processes import own_process
from steelflow.report.comparison import render
from steelflow.study import Study
from steelflow.tasks.comparison import work_of
from steelflow.tasks.workers import LocalWorkers

own_process()
study = Study.model_validate_json(sys.argv[1])
table = load_table(study.table, study)
plan = plan_cv(table, study)
workers = LocalWorkers()


def run(work):
    with tempfile.TemporaryDirectory() as checkpoints:
        content = workers.run(
            work.function_name, storage.dumps(work.arguments, packed=False), Path(checkpoints)
        )
    return storage.loads(content, tuple)[0]


with ThreadPoolExecutor(workers.count) as threads:
    results = list(threads.map(run, [work_of(job, table, plan) for job in plan.jobs]))
workers.close()
render(assemble(study, table, plan, results, {}))
