"""Chooses what to show of text that is too long, whatever printed it. In the order of their use:

narrowing     of megabytes, the few hundred lines worth reading at all
excerpt       the entrance
limits        whether to cut, and to how many tokens
survey        what can be told of each line: how rare it is, and whether it reports trouble
blocks        which lines belong together
titles        what each block needs above it
priorities    what is shown first
worth         how much each block tells
choice        spends the rest of the budget on the best blocks
gaps          the marks for what was not chosen
"""
