"""What a reviewer's verdicts teach a model. None of it holds a row.

cases        a row's faults, described so that a verdict can be kept on them
dismissals   which later faults a "fine" covers
bins         each column cut coarsely: all that the rest of this folder knows of a cell
features     a row's bins and evidence as a vector
regression   how much odder or more ordinary the verdicts make a row
resemblance  which cells a row shares with the problems, beyond chance
feedback     all of these together: it learns, and adjusts an assessment
"""
