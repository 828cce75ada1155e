"""The one place that decides which speed to believe."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sfd_core.data.machine_keys import Tacho
from sfd_core.data.measurement import Stretch
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.parts import Mesh
from sfd_core.errors import RecordingError
from sfd_core.features.schema import SpeedSource
from sfd_core.features.signal import TOP, Signal
from sfd_core.features.speed.angle import ShaftAngle
from sfd_core.features.speed.mesh import (
    CLEAR_HARMONICS,
    FEWEST_ENGAGEMENTS,
    angle_from_harmonics,
    angle_from_mesh,
)
from sfd_core.features.speed.sweep import STEADY, follow_sweep
from sfd_core.features.speed.tachometer import angle_from_tacho, smoothed
from sfd_core.storage.codec import stored

STATED_ERROR = 1.06  # by which factor a stated speed may be off, as with a motor's slip
TRACKED_WITHIN = STATED_ERROR * 1.02  # a described mesh is followed a little farther
_LOCKED = 10.0  # a mesh this clear at a steady speed needs no search for a sweep, which blurs it
_CLEARER = 1.5  # how much clearer the harmonics must be along a sweep than at a steady speed


@stored("speed plan")
@dataclass(frozen=True)
class SpeedPlan:
    """What a model knows of its machine's speed before it sees a recording."""

    rpm_range: tuple[float, float] | None
    """The speeds of the training recordings, if they are known."""
    guessed: bool = False
    """Some models of formats 1 and 2 guessed teeth and speed, which may be another shaft's."""

    def resolve(
        self, window: Stretch, signal: Signal, tacho: Tacho | None, drivetrain: Drivetrain
    ) -> ShaftAngle:
        """The shaft's angle, from the first of these that works. Raises RecordingError.

        `signal` is the window's vibration.

        1. The tachometer.
        2. The gear mesh, near the stated speed, or among the trained speeds if none is stated.
        3. The shaft's own harmonics, in the same range.
        4. The stated speed, or the one trained speed, taken as steady.
        """
        if tacho and window.tacho is not None:  # noqa: SIM102 (two separate questions)
            if angle := angle_from_tacho(window.tacho, tacho.pulses_per_rev):
                shaft = drivetrain.shafts[tacho.shaft]
                turns = angle.turns / shaft.order
                return smoothed(replace(angle, turns=turns, section=shaft.section))
        bounds = self._expected_rpm(window.stated_rpm, drivetrain)
        slow, fast = (rpm / 60 / window.sample_rate for rpm in bounds)
        if fast > TOP / 2:
            raise RecordingError(f"at {bounds[1]:,.0f} rpm the shaft outruns the sample rate")
        n = signal.n
        audible = [
            m for m in drivetrain.meshes if FEWEST_ENGAGEMENTS / n < m.order * slow < TOP / 2
        ]
        if audible or slow * n > FEWEST_ENGAGEMENTS:
            # Harmonics may be those of any shaft or belt, so they only refine the stated speed.
            margin = TRACKED_WITHIN if audible else 1 / (2 - STATED_ERROR)
            angle = self._from_vibration(signal, (*audible,), slow / margin, fast * margin)
            if audible or angle.clarity > CLEAR_HARMONICS:
                return replace(angle, section=audible[0].section if audible else 0)
        if fast > slow * STATED_ERROR:
            raise RecordingError("it states no rpm, and the model was trained at several speeds")
        source: SpeedSource = "stated" if window.stated_rpm else "training"
        return ShaftAngle.steady((slow + fast) / 2, n, source)

    def _from_vibration(
        self, signal: Signal, meshes: tuple[Mesh, ...], slowest: float, fastest: float
    ) -> ShaftAngle:
        def steady(signal: Signal, slowest: float, fastest: float) -> ShaftAngle:
            if meshes:
                return angle_from_mesh(signal, meshes, slowest, fastest)
            return angle_from_harmonics(signal, slowest, fastest)

        angle = steady(signal, slowest, fastest)
        if meshes and angle.clarity > _LOCKED and angle.sweep < np.log(STEADY) / 1.5:
            return angle
        if sweep := follow_sweep(signal, tuple(m.order for m in meshes) or (1,), slowest, fastest):
            mean = sweep.turns_per_sample
            along = steady(Signal(sweep.warp(signal.samples)), mean / STEADY, mean * STEADY)
            # Steady lines at a speed that was not expected must not pass for a sweep to it.
            span = STEADY * math.exp(sweep.sweep)
            rival = max(angle.clarity, steady(signal, mean / span, mean * span).clarity)
            if along.clarity > max(_CLEARER * rival, CLEAR_HARMONICS):
                return sweep.unwarp(along, signal.n)
        return angle

    def _expected_rpm(self, stated: float | None, drivetrain: Drivetrain) -> tuple[float, float]:
        if stated and not self.guessed:
            return stated, stated
        if not self.rpm_range:
            raise RecordingError("its tachometer gives no regular pulses, and it states no rpm")
        low, high = self.rpm_range
        # A guess cannot tell which gear is driven, so the stated speed may be that of either.
        if stated and not any(
            low * order / STATED_ERROR <= stated <= high * order * STATED_ERROR
            for order in drivetrain.shaft_orders.values()
        ):
            found = " and ".join(
                f"{high * order:,.0f}" for order in drivetrain.shaft_orders.values()
            )
            raise RecordingError(
                f"its stated speed, {stated:,.0f} rpm, fits neither gear of the training "
                f"recordings, whose vibration shows {found} rpm"
            )
        return low, high
