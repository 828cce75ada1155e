"""The simulated data sets, by the name of their machine."""

from sfd_core.data.simulation import demo, final_drive, planetary

WRITERS = {
    "final-drive": final_drive.write_dataset,
    "gearbox": demo.write_dataset,
    "planetary": planetary.write_dataset,
}
