.PHONY: pin-interface

# Before each release: adds what is new to the lists here. It never takes a line out.
pin-interface: all workloads
	@$(AS_ROOT) env MSLEAKS_PIN=1 MSLEAKS_BUILD=$(abspath $(BUILD)) \
		$(PYTHON) -B -m pytest tests/e2e/test_interface.py
