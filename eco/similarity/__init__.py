"""The three questions that every cut asks, each answered in one place.

alike       Which lines are of one kind?
odd         Which of those stand out?
thinning    Which to keep of too many: the first, the odd ones and the last.

None of them reads words, so they work in any language.
"""
