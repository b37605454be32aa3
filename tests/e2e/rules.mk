# The system's Python, since that is where the pytest package goes. PYTEST_FLAGS='-k name' narrows.
PYTHON ?= /usr/bin/python3

# Where sudo is missing or refuses, the command runs as it is and says what it lacks.
AS_ROOT = $$([ "$$(id -u)" = 0 ] || ! sudo true || echo sudo)

.PHONY: test-e2e

# sudo changes HOME and drops the environment, so what the tests need of it is passed on.
test-e2e: $(PROGRAM) workloads
	@$(AS_ROOT) env CI="$$CI" MSLEAKS_BUILD=$(abspath $(BUILD)) MSLEAKS_PROGRAM="$$MSLEAKS_PROGRAM" \
		MSLEAKS_CACHE="$${MSLEAKS_CACHE:-$${XDG_CACHE_HOME:-$$HOME/.cache}/msleaks-bpf}" \
		MSLEAKS_BACKEND="$$MSLEAKS_BACKEND" \
		MSLEAKS_NODE="$$(command -v node)" $(PYTHON) -B -m pytest tests/e2e $(PYTEST_FLAGS)
