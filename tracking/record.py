"""What a finished run left, so that the same work is not done twice."""

from collections.abc import Collection
from dataclasses import dataclass

from steelflow.tracking import places, store
from steelflow.tracking.journal import KEY, VERDICT, read_file


@dataclass(frozen=True)
class Record:
    run_id: str
    url: str
    verdict: str
    files: dict[str, bytes]


def earlier_record(
    experiment: str, key: str, needed: Collection[str] = (), optional: Collection[str] = ()
) -> Record | None:
    """The latest finished run with the same data, settings and code, unless it lacks a `needed` file."""
    client = store.connect()
    with store.reporting_faults():
        found = client.get_experiment_by_name(experiment)
        finished = f"tags.{KEY} = '{key}' and status = 'FINISHED'"
        if found is None or not (runs := store.find_runs(client, [found.experiment_id], finished)):
            return None
        run_id = runs[0].info.run_id
        held = {file.path for file in client.list_artifacts(run_id)}
        if not held.issuperset(needed):  # it may have been shared without them
            return None
        files = {name: read_file(client, run_id, name) for name in (*needed, *optional) if name in held}
    url = places.link(f"experiments/{found.experiment_id}/runs/{run_id}")
    return Record(run_id, url, runs[0].data.tags.get(VERDICT, ""), files)
