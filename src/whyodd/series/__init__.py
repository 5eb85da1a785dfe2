"""Sensors in time order, as arrays with rows on the last axis. A row is judged by earlier rows.

readings  the rows, each with its step from its machine's row before; `pace` is their usual wait
habits    how a sensor is measured: by its reading or its step, as an angle, on a log scale
baseline  what it should read: by machine, mode, clock and calendar
holds     how long it may keep one value
views     its level, the miss of its forecast, and its roughness
gauges    how far those lie from normal, over windows of several lengths
alarm     from there to one score, which rises and falls with the fault
model     all of these, fitted by `fitting`; `fleet` runs them along a log, with a `memory`
"""
