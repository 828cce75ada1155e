"""The rules of `auto`, each with the way to switch it off. One that no test misses should go."""

from typing import Any

from sfd_core.settings import preset

_FAMILIES = preset().families
ABLATED_ON = (
    "cwru-new-bearing",
    "healthy-only-cwru",
    "hit-summed",
    "phm-new-speed",
    "phm-new-assembly",
)
ABLATIONS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    # Changed settings, and what is replaced in sfd_core.
    "as it is": ({}, {}),
    "without the part indicators": ({"families": _FAMILIES[:6]}, {}),
    "without the strikes": ({"families": tuple(f for f in _FAMILIES if f != "strikes")}, {}),
    "without the broad models": ({}, {"labelling.trust._TRUSTS": (0,)}),
    "without choosing the trust": ({}, {"labelling.trust._COST_OF_A_CHANGE": 1e9}),
    "without the rule for a fault with no line": ({}, {"labelling.trust._SELDOM": 0}),
    "without lowered limits": ({}, {"detectors.fitting._LEAST_SIGMAS": 1e9}),
    "without learnt weights": ({}, {"detectors.fitting._PHYSICS_UNITS": 1e9}),
    "without spill between parts": ({}, {"detectors.parts._SPILLS_FROM": 1e9}),
    "without fitting the load": ({}, {"detectors.reference._ROWS_FOR_A_LOAD": 1e9}),
    "without synthetic compounds": ({"synthetic_compounds": 0}, {}),
    "without hidden nodes": ({"n_hidden": 0}, {}),
    "without band entropy": ({"families": _FAMILIES[1:]}, {}),
}
