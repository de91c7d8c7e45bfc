"""Config → plan → work → saved results."""

import platform
import shlex
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import yaml

from crm.core.cores import cores
from crm.core.plugins import plugin_versions
from crm.datasets.source import Dataset
from crm.errors import CrmError
from crm.experiment.config import load_config, resolved, skipped
from crm.experiment.files import key_of
from crm.experiment.folders import data_digest, locked
from crm.experiment.jobs import Config, Done, totals_in
from crm.experiment.plan import Plan, PlannedJob
from crm.experiment.results import MANIFEST, Experiment, Manifest, Result, StreamRecord, refuse_newer
from crm.experiment.starters import shipped_for
from crm.experiment.summary import summary_csv
from crm.experiment.workers import in_process, in_workers, on_cluster
from crm.io.files import write_text

LIBRARIES = ("crm", "numpy", "scipy", "numba", "pandas", "pyarrow", "scikit-learn", "vowpalwabbit")


@dataclass(frozen=True)
class Runner:
    out: Path = Path("results")
    data_dir: Path = Path("data")
    jobs: int | None = None
    scheduler: str | None = None
    force: bool = False
    command: str = ""  # that repeats the run
    progress: Callable[[int, int, float], None] = lambda done, total, share: None  # results, and of the work
    notify: Callable[[str], None] = lambda message: None
    deliver: Callable[[Any], None] = lambda trained: None  # gets what the config's `kept` asks for
    has_lock: bool = False  # whether the caller holds the folder's lock, to draw under it too

    def plan(self, config: Config) -> Plan:
        """What a run would do."""
        return Plan(config, self._datasets(config), self.folder(config), self.force)

    def dry_run(self, path: Path, assignments: Sequence[str] = ()) -> list[str]:
        """A line for each job that `run_file` would have to compute, and their sum."""
        plan = self.plan(self._config(path, assignments))
        for warning in plan.warnings():
            self.notify(warning)
        return list(plan.lines())

    def run_file(self, path: Path, assignments: Sequence[str] = ()) -> Experiment:
        """Run a config's file, with the changes of `--set`."""
        words = ["crm", "run", str(path)]
        for assignment in assignments:
            words += ["--set", assignment]
        if self.data_dir != Path("data"):
            words += ["--data-dir", str(self.data_dir)]
        return replace(self, command=self.command or shlex.join(words)).run(self._config(path, assignments))

    def _config(self, path: Path, assignments: Sequence[str]) -> Config:
        if shipped := shipped_for(path):
            self.notify(f"Using the {path.name} that comes with crm. `crm init` writes it out to edit.")
        return load_config(shipped or path, assignments)

    def run(self, config: Config, dataset: Dataset | None = None) -> Experiment:
        """Compute what is not saved yet. The earlier summary stays whole until the new one is complete."""
        datasets = [dataset] if dataset else self._datasets(config)
        folder = self.folder(config)

        with nullcontext() if self.has_lock else locked(folder):
            plan = Plan(config, datasets, folder, self.force)
            for message in (*skipped(config), *plan.warnings()):
                self.notify(message)
            try:
                return self._publish(plan, self._compute(plan))
            except OSError as error:
                raise CrmError(
                    f"Cannot write to {folder}: {error.strerror or error}. "
                    "Finished results are kept, and the same command goes on from there."
                ) from error

    def _datasets(self, config: Config) -> list[Dataset]:
        return [config.data.dataset(self.data_dir, seeds[0]) for seeds in config.kind.seed_groups(config)]

    def folder(self, config: Config) -> Path:
        """Where the results go, if that is safe."""
        folder = self.out / config.name
        refuse_newer(folder)
        for path in (folder / name for name in ("summary.csv", MANIFEST, "resolved-config.yaml")):
            if path.exists() and not (folder / "streams").is_dir():
                raise CrmError(
                    f"This run would replace {path}, which is not from a run. Choose another --out."
                )
        return folder

    def _results(self, plan: Plan) -> Generator[tuple[PlannedJob, Done], None, None]:
        workers = min(self.jobs or cores(), len(plan.open_jobs))
        if workers and self.scheduler:
            results = on_cluster(plan.orders(), self.scheduler, self.notify)
        else:
            results = in_workers(plan.orders(), workers) if workers > 1 else in_process(plan.orders())
        return cast(Generator[tuple[PlannedJob, Done], None, None], results)

    def _compute(self, plan: Plan) -> dict[str, list[str]]:
        """Save each result as it comes. Returns a sentence for each result that failed, by key."""
        if plan.saved:
            self.notify(f"{plan.saved_results:,} of {plan.results:,} results are saved already.")
        failures = {}
        weight = 0
        total = sum(job.weight for job in plan.open_jobs)
        with closing(self._results(plan)) as results:
            if total:
                self.progress(plan.saved_results, plan.results, 0)
            for job, done in results:
                for position, content in done.files.items():
                    key = job.keys[position]
                    if isinstance(content, bytes):
                        plan.timings.put(key, done.seconds[position] / len(job.subject.streams))
                        plan.result_files.put(key, content)
                        plan.saved[key] = totals_in(content)
                    else:
                        failures[key] = [f"{title}: {content}" for title in job.titles(position)]
                if done.trained:
                    self.deliver(done.trained)
                weight += job.weight
                self.progress(plan.saved_results, plan.results, weight / total)
        return failures

    def _publish(self, plan: Plan, failures: dict[str, list[str]]) -> Experiment:
        config = plan.config
        folder = plan.folder
        for subject in plan.subjects:
            if plan.stream_files.get(subject.description_key) is None:
                plan.stream_files.put(subject.description_key, subject.description)
            for stream in subject.streams:
                stream.file = plan.stream_files.file(subject.description_key)
        keys = dict.fromkeys(key for job in plan.jobs for key in job.keys)
        written = resolved(config)
        libraries = {name: version(name) for name in LIBRARIES}
        manifest = Manifest(
            name=config.name,
            kind=config.kind.name,
            description=plan.datasets[0].description,
            notes=list(plan.datasets[0].notes),
            details=dict(plan.datasets[0].details),
            command=self.command,
            data_sha256=data_digest(plan.subjects),
            versions={"python": platform.python_version()} | libraries | plugin_versions(written),
            seeds=list(config.seeds),
            streams=_streams_of(plan),
            results=_results_of(plan),
            failures=[line for key in keys if key not in plan.saved for line in failures[key]],
        )
        _drop_stale_drawings(folder, manifest)
        text = yaml.safe_dump(written, sort_keys=False, default_flow_style=None, allow_unicode=True)
        write_text(folder / "resolved-config.yaml", text)
        write_text(folder / "summary.csv", summary_csv(manifest.runs))
        write_text(folder / MANIFEST, manifest.model_dump_json(indent=1))
        plan.result_files.tidy(plan.saved if self.force else None)
        plan.timings.tidy(plan.saved if self.force else None)
        plan.stream_files.tidy({subject.description_key for subject in plan.subjects})
        return Experiment(folder, manifest)


def _streams_of(plan: Plan) -> list[StreamRecord]:
    found: dict[str, list[StreamRecord]] = defaultdict(list)
    for subject in plan.subjects:
        for stream in subject.streams:
            found[stream.name].append(stream.model_copy(update={"seed": subject.config.seed}))
    return [StreamRecord.mean_of(repeats) for repeats in found.values()]


def _results_of(plan: Plan) -> list[Result]:
    """By stream. Where the config lists seeds, each is the mean of its repeats."""
    found: dict[str, dict[str, dict[int, Result]]] = defaultdict(lambda: defaultdict(dict))
    for job in plan.jobs:
        for key, variant in zip(job.keys, job.variants, strict=True):
            what = key_of(job.feedback, variant.identity)
            unseeded = replace(variant, seed=None)
            for stream, totals in zip(job.subject.streams, plan.saved.get(key, ()), strict=False):
                where = {"stream": stream.name, "feedback": job.feedback, "file": plan.result_files.file(key)}
                numbers = {**totals._asdict(), "seconds": plan.timings.get(key)}
                result = Result.model_validate({"variant": unseeded, **numbers, **where})
                found[stream.name][what].update(dict.fromkeys(job.seeds(variant), result))
    by_seed = (seeds for own in found.values() for seeds in own.values())
    if not plan.config.seeds:
        return [seeds[plan.config.seed] for seeds in by_seed]
    return [
        Result.mean_of(
            [seeds[seed].model_copy(update={"seed": seed}) for seed in plan.config.seeds if seed in seeds]
        )
        for seeds in by_seed
    ]


def _drop_stale_drawings(folder: Path, manifest: Manifest) -> None:
    """Figures and a page of other results must not lie beside the new summary."""
    try:
        earlier = Experiment.open(folder).manifest
    except CrmError:
        return
    if [result.file for result in earlier.runs] != [result.file for result in manifest.runs]:
        for path in (folder / "report.html", folder / "verdict.json", *folder.glob("figures/*.p[nd][gf]")):
            path.unlink(missing_ok=True)
