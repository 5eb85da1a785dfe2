"""What a reviewer's verdicts teach a model. None of it holds a row.

dismissals   the kinds of finding that are fine, and up to what size
bins         each column cut coarsely: all that the rest of this folder knows of a cell
features     a row's bins and evidence as a vector
regression   how much odder or more ordinary the verdicts make a row
resemblance  which cells a row shares with the problems, beyond chance
feedback     all of these together: it learns, and adjusts an assessment
"""
