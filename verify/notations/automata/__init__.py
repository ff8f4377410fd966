"""This project's own automata: `.fsa`, `.gfsa` and `.sts`."""
