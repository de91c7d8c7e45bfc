"""The kinds of experiment."""

from crm.experiment.jobs import ExperimentKind
from crm.experiment.kinds.bounds import Bounds
from crm.experiment.kinds.forecast_bounds import ForecastBounds
from crm.experiment.kinds.processes import Processes
from crm.experiment.kinds.streams import Streams
from crm.experiment.kinds.tasks import Tasks

KINDS: list[ExperimentKind] = [Streams(), Processes(), Bounds(), ForecastBounds(), Tasks()]
SOURCES = {name: source for kind in KINDS for name, source in kind.sources.items()}
LEARNERS = {name: learner for kind in KINDS for name, learner in kind.learners.items()}
