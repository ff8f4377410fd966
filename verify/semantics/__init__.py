"""From parties to a transition system: their peers, queues, data and adapter."""
