"""The static analysis of WS-BPEL 2.0 (its appendix B). The rules look at the XML, so a process need have no meaning."""
