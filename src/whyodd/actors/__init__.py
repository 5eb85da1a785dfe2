"""What is odd about a vendor, a host or a user in time.

Totals for a key and a window of time become the rows of a derived table, and odd ones episodes.

roles       which columns name the actors, and which windows suit the table's pace
activity    the totals of the shortest windows, and the derived tables that add them up
deviations  how far a window's total lies above its actor's other windows
bursts      too many rows, targets or too much money; purchases that were split
rhythms     calls that come on the clock
hours       an hour or a weekday that the actor or the table never has
silences    a busy actor that stops
newcomers   a large first payment
findings    what all of those come to, for rows and as episodes
"""
