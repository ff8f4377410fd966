"""BPMN 2.0: processes, collaborations and choreographies, and their token game."""
