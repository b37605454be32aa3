# The fault tests of tests/e2e, with their full counts.
REATTACH := $(BUILD)/faults/reattach
FAULT_PERCENT ?= 100
FAULT_SEED ?= 1

.PHONY: test-faults

$(REATTACH): $(BUILD)/obj/tests/faults/reattach.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

test-e2e: $(REATTACH)

test-faults: $(PROGRAM) workloads $(REATTACH)
	@$(AS_ROOT) env CI="$$CI" MSLEAKS_BUILD=$(abspath $(BUILD)) MSLEAKS_SEED=$(FAULT_SEED) \
		MSLEAKS_FAULT_PERCENT=$(FAULT_PERCENT) $(PYTHON) -B -m pytest tests/e2e/test_faults_*.py $(PYTEST_FLAGS)
