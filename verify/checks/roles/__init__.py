"""Lead and follow: conformance, interoperability, edit scripts and patches.

After Baldoni, Baroglio, Chopra, Desai, Patti and Singh, "Choice, Interoperability, and Conformance in
Interaction Protocols and Service Choreographies" (AAMAS 2009). docs/theory/papers.md lists the departures.
"""
