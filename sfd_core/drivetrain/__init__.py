"""The machine's kinematics: shafts, gears, bearings, and the order at which each part shows."""
