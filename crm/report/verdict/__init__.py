"""What the results say: which method to deploy, and whether history helps.

Only `sections` and `charts`, which make the page, import Matplotlib.
"""

from crm.report.verdict.advice import Verdict, verdict_of
from crm.report.verdict.terminal import terminal_verdict

__all__ = ["Verdict", "terminal_verdict", "verdict_of"]
