"""From a measurement to numbers: wavelet packets, entropy, spectra and shaft averages."""
