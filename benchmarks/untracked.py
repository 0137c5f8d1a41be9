"""The work of `steelflow compare` on the same workers, with neither Prefect nor MLflow.

python benchmarks/untracked.py STUDY-AS-JSON
"""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from steelflow import storage
from steelflow.data.load import load_table
from steelflow.evaluation.comparison import assemble
from steelflow.evaluation.plan import plan_cv
from steelflow.processes import own_process
from steelflow.report.comparison import render
from steelflow.study import Study
from steelflow.tasks.comparison import works_of
from steelflow.tasks.workers import LocalWorkers

own_process()
study = Study.model_validate_json(sys.argv[1])
table = load_table(study.table, study)
plan = plan_cv(table, study)
workers = LocalWorkers()


with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(workers.count) as threads:
    os.environ["STEELFLOW_HOME"] = folder  # for the checkpoints
    outcomes = [storage.loads(saved, object) for saved in threads.map(workers.run, works_of(table, plan))]
results = [result for each in outcomes for result, _ in (each if isinstance(each, list) else [each])]
workers.close()
render(assemble(study, table, plan, results, {}))
