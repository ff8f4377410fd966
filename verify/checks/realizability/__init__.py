"""Can parties that see only their own messages follow a global protocol?"""
