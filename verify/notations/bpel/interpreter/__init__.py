"""A concrete interpreter of WS-BPEL 2.0 and BPEL4WS 1.1, on XML messages and lxml's XPath.

It is a second opinion on the abstraction in `semantics`, so it shares neither code nor syntax tree with it: it runs
the XML elements themselves, straight from the standard. States are immutable, so that every run can be searched.
"""
