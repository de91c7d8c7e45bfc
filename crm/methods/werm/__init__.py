"""`werm`: weighted empirical risk minimisation (thesis section 3.8.1).

Start with `rule.py`, which is the algorithm, and `method.py`, which has its options. `training_set.py` keeps
the revealed rows, within any budget, and `stages.py` runs the rule in the engine.
"""

from crm.methods.werm.method import Werm

__all__ = ["Werm"]
