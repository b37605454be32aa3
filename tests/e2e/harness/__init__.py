"""Runs the tracer and its workloads as a user would, and reads what they leave behind."""
