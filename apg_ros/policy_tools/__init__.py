"""Diagnosing a policy, importing one, and fitting a stand-in for one."""
