"""Devices, hosts, and the pmap around the step."""
