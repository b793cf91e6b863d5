"""Forward passes under gates: the stock one with hooks, and a fast packed one."""
