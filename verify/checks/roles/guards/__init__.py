"""What guards do to a lead and follow verdict, which is first reached on control flow alone.

A failure stands if the data allows its run, and a proof if the guards cannot spoil it. Otherwise it is unknown.
"""
