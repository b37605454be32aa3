SOAK_MINUTES ?= 20

.PHONY: soak

soak: $(PROGRAM) workloads
	@$(AS_ROOT) env MSLEAKS_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/e2e/soak.py $(SOAK_MINUTES)
