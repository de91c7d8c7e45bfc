"""The generalisation bounds of Kuznetsov and Mohri (2016) for mixing processes, as numbers.

Theorems and equations are numbered as in that paper. The names in `__all__` are public, and
`docs/bounds.md` describes them.

>>> problem = Problem(100_000, Mixing.at_rate(Geometric(1, 0.5)), FiniteClass(100))
>>> bound = theorem_1(problem)
>>> round(bound.gap(), 3), bound.block, bound.status
(0.099, 24, 'holds')
"""

from crm.theory.averaged import corollary_1, theorem_1
from crm.theory.blocks import independent_blocks, sub_samples
from crm.theory.chains import MarkovChain
from crm.theory.checks import NotApplicable
from crm.theory.complexity import FiniteClass, LinearClass, VCClass, discrepancy, empirical_rademacher
from crm.theory.long_term import corollary_2, corollary_3, lemma_10, lemma_11, theorem_4, theorem_5
from crm.theory.mixing import Algebraic, Geometric, Mixing
from crm.theory.path_dependent import theorem_3
from crm.theory.problem import Bound, Problem
from crm.theory.search import samples_needed

__all__ = [
    "Algebraic",
    "Bound",
    "FiniteClass",
    "Geometric",
    "LinearClass",
    "MarkovChain",
    "Mixing",
    "NotApplicable",
    "Problem",
    "VCClass",
    "corollary_1",
    "corollary_2",
    "corollary_3",
    "discrepancy",
    "empirical_rademacher",
    "independent_blocks",
    "lemma_10",
    "lemma_11",
    "samples_needed",
    "sub_samples",
    "theorem_1",
    "theorem_3",
    "theorem_4",
    "theorem_5",
]
