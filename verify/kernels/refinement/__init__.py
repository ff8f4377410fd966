"""Signature refinement: the coarsest partition in which the states of a block can do the same things.

`inductive` decides strong and branching bisimilarity, and `saturated` weak bisimilarity; both split the blocks of a
`partition`. `consing` merges what it can in one pass before them. Label 0 is silent.
"""
