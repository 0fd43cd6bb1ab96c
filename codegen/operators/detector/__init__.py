"""The physics detector, from samples and a machine's settings to an answer.

    settings -> bands -> strikes -> spectra -> shaft -> explained lines -> combs -> verdict

The spectra's stage also tracks a moving speed, and tells aliases. Levels are in half decibels.
docs/detector.md explains the method. These terms recur:

    cell      one sample of an envelope: a band's energy over a few samples of the signal
    position  a frequency, in 256ths of a bin. `turn` is the position of the shaft's speed
    height    a line's level above the local noise floor
    depth     a line's level relative to the envelope's mean: its modulation depth
    comb      three harmonics of one rate
    source    one part of one bearing, or impacts that fit no part
"""
