"""The communicating machines of KMC and ChorGram."""
