# The fault tests of tests/e2e, with their full counts.
REATTACH := $(BUILD)/faults/reattach

.PHONY: test-faults

$(REATTACH): $(BUILD)/obj/tests/faults/reattach.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

test-e2e: $(REATTACH)

test-faults: $(PROGRAM) workloads $(REATTACH)
	@$(AS_ROOT) env CI="$$CI" MSLEAKS_BUILD=$(abspath $(BUILD)) MSLEAKS_FULL_COUNTS=1 \
		$(PYTHON) -B -m pytest tests/e2e/test_faults_*.py $(PYTEST_FLAGS)
