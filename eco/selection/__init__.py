"""Chooses what to show of text that is too long, whatever printed it.

narrowing    of megabytes, the few hundred lines worth reading at all
survey       what can be told of each line: how rare it is, and whether it reports trouble
blocks       which lines belong together, and what each block needs above it
worth        how much each line tells
choice       spends a budget of tokens on the best blocks
gaps         the marks for what was not chosen
excerpt      when to cut, and with what budget
"""
