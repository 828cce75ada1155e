"""The shaft's speed and angle: from a tachometer, from the vibration, or as stated."""
