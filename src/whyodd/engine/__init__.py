"""The one path from a table to its findings, for the command, the report, Python and Spark.

tables    any table: sampled, and gone through in slices
matching  a later table's columns, under the names that they had at fit
fitting   a table -> a `Model`
model     rows -> an assessment -> findings
scan    one pass through a table of any length, keeping what people will read
"""
