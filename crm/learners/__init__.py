"""Learners: rules that learn from one row at a time, each with a pool that holds many of its models."""

from crm.learners.adagrad import Adagrad
from crm.learners.base import Learner
from crm.learners.nearest_mean import NearestMean
from crm.learners.ridge import Ridge
from crm.learners.sgd import Sgd
from crm.learners.vw import Vw

LEARNERS: dict[str, type[Learner]] = {
    learner.name: learner for learner in (Sgd, Vw, NearestMean, Adagrad, Ridge)
}
