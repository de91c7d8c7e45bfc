"""The thesis's last claim: that MACRO can be applied to data sets which WERM is unable to handle."""

from crm.experiment.measures import SECONDS
from crm.experiment.workers import DIED
from crm.report.comparison import Candidate
from crm.report.tables import significant
from crm.report.thesis.cases import Data
from crm.report.thesis.evidence import Judge, Verdict
from crm.report.thesis.findings import NO_DATA, Finding

THESIS_FLIGHTS = 300_000  # at ATL, which is the only size that the thesis gives


def werm_cannot_cope(judge: Judge, data: Data) -> Finding:
    """On the longest stream that MACRO finished, and on which exact WERM was tried."""
    if (study := data.studies.get("flights")) is None:
        return NO_DATA
    experiment = study.comparison.experiment
    for stream in sorted(study.streams, key=lambda stream: -experiment.streams[stream].rows):
        fixed_settings = [
            one for grid in study.comparison.grids for one in grid.fixed if stream in one.results
        ]
        macros = [one for one in fixed_settings if one.variant.family == "macro"]
        werms = [one for one in fixed_settings if _is_exact_werm(one)]
        start = f"{stream} {study.comparison.feedback} werm "
        failures = [line for line in experiment.manifest.failures if line.startswith(start)]
        flights = f"{experiment.streams[stream].rows:,} flights"
        if macros and werms:
            judge.read(study, [stream])
            slow, fast = (_seconds(own[0], stream) for own in (werms, macros))
            evidence = f"Exact WERM finished {flights}{slow}, and MACRO finished them{fast}."
            if experiment.streams[stream].rows >= THESIS_FLIGHTS:
                return Finding(Verdict.FAILS, evidence)
            return Finding(Verdict.UNDECIDED, f"{evidence} The thesis speaks of over {THESIS_FLIGHTS:,}.")
        if macros and any(DIED in line or "MemoryError" in line for line in failures):
            judge.read(study, [stream])
            return Finding(
                Verdict.HOLDS, f"MACRO finished {flights}, and WERM ran out of memory or was killed."
            )
    return NO_DATA


def _is_exact_werm(candidate: Candidate) -> bool:
    """The thesis's WERM has no budget."""
    return candidate.variant.family == "werm" and "budget" not in candidate.variant.method_params


def _seconds(candidate: Candidate, stream: str) -> str:
    seconds = SECONDS.of(candidate.results[stream])
    return f" in {significant(seconds, 2)} s" if seconds > 0 else ""
