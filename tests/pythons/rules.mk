# The tests that read an interpreter's memory, on every CPython. PYTHON_VERSIONS narrows them.
# 3.7, 3.14t and 3.15 are there to be refused.
PYTHON_VERSIONS ?= 3.7 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.14t 3.15
ARM_PYTHON_VERSIONS ?= 3.9 3.10 3.11 3.12 3.13 3.14
PYTHON_LEG ?= 6.1-aarch64
PYTHON_CACHE = $${MSLEAKS_CACHE:-$${XDG_CACHE_HOME:-$$HOME/.cache}/msleaks-bpf}
with_shared = $(foreach name,$(1),$(name) $(name)-shared)

.PHONY: test-pythons test-pythons-arm64

test-pythons: $(PROGRAM) workloads
	@scripts/install-pythons.sh $(ARCH) $(PYTHON_VERSIONS)
	@$(AS_ROOT) env CI="$$CI" MSLEAKS_BUILD=$(abspath $(BUILD)) MSLEAKS_PROGRAM="$$MSLEAKS_PROGRAM" \
		MSLEAKS_CACHE="$(PYTHON_CACHE)" \
		MSLEAKS_PYTHONS='$(call with_shared,system $(PYTHON_VERSIONS))' \
		$(PYTHON) -B -m pytest tests/e2e/test_python_*.py $(PYTEST_FLAGS)

# A guest for each version, since a guest holds its files in memory.
test-pythons-arm64:
	+@$(call cross_make,aarch64,guest-files)
	@scripts/install-pythons.sh aarch64 $(ARM_PYTHON_VERSIONS)
	@status=0; for version in $(ARM_PYTHON_VERSIONS); do \
		tests/kernels/run.py --leg $(PYTHON_LEG) --collect $(BUILD)/python-results/$$version \
			--share tests --share $(BUILD)/aarch64/guest \
			--share "$(PYTHON_CACHE)/pythons-aarch64/$$version" -- \
			env MSLEAKS_BUILD=$(abspath $(BUILD))/aarch64/guest MSLEAKS_CACHE="$(PYTHON_CACHE)" \
			MSLEAKS_PYTHONS="$$version $$version-shared" python3 -B -m pytest \
			tests/e2e/test_python_stacks.py tests/e2e/test_python_marks.py $(PYTEST_FLAGS) || \
			status=1; \
	done; exit $$status
