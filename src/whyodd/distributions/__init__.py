"""How numbers are spread, and which of them do not belong. Arrays only.

    scales      the scale that suits a column, and a group of its values
    tails       how a group thins out on either side
    slips       usual values in another unit
    groups      sorts a column into groups of normal values, and the outliers
    curves      keeps the result as a table from values to nats
    regression  finds the sum of other numbers that a number nearly equals

A nat measures surprise: minus the natural logarithm of a chance.
"""
