"""What a study found, in words: on the terminal, and as report.html.

`tasks` reads the verdict, `comparisons` the effects, and `account` what was read and what is left
to code. `findings` prints their sentences, and `page` lays them out with `methods`, `timelines`
and `patterns`.
"""
