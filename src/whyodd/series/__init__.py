"""Sensors in time order, as arrays with rows on the last axis. A row is judged by earlier rows.

readings  one machine's rows, each with its step from the row before
baseline  what a sensor should read: by machine, mode, hour and weekday
views     a sensor's level, the miss of its forecast, and its roughness
gauges    how far those lie from normal, over windows of several lengths
alarm     from there to one score, which rises fast and lets go slowly
model     all of these, fitted; `fleet` runs them along a log
"""
