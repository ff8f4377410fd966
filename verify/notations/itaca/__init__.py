"""The XML interfaces of the ITACA toolbox."""
