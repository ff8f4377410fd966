"""The modal mu-calculus, written as Hennessy-Milner logic with recursion."""
