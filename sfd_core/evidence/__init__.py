"""Why a recording got its verdict, in an analyst's words and plots."""

from sfd_core.evidence.case import Spectrum
from sfd_core.evidence.explanation import Evidence, explain
from sfd_core.evidence.plot import Mark, Plot

__all__ = ["Evidence", "Mark", "Plot", "Spectrum", "explain"]
