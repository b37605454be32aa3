# The suite on emulated kernels. LEGS narrows it; `tests/kernels/run.py --list` names them.
LEGS ?= $(shell tests/kernels/run.py --list)
LEG_ARCHES = $(foreach arch,$(ARCHES),$(if $(findstring $(arch),$(LEGS)),$(arch)))
KERNEL_JOBS ?= 1
KERNEL_RESULTS := $(BUILD)/kernel-results

.PHONY: test-kernels

test-kernels: $(PROGRAM)
	+@$(foreach arch,$(LEG_ARCHES),$(call cross_make,$(arch),guest-files) &&) true
	@tests/kernels/run.py $(addprefix --leg ,$(LEGS)) --jobs $(KERNEL_JOBS) --collect $(KERNEL_RESULTS) \
		--share tests --share '$(BUILD)/{arch}/guest' -- \
		env MSLEAKS_BACKEND="$$MSLEAKS_BACKEND" tests/kernels/suite.sh '$(BUILD)/{arch}/guest' $(PYTEST_FLAGS)
	@$(PYTHON) -B tests/kernels/compare_legs.py $(PROGRAM) $(addprefix $(KERNEL_RESULTS)/,$(LEGS))

# Only what a guest runs: it holds its files in memory, and unpacks them slowly.
.PHONY: guest-files
guest-files: $(PROGRAM) workloads $(BUILD)/unit/test_unwind_self
	@rm -rf $(BUILD)/guest && mkdir $(BUILD)/guest
	@cp -al $(addprefix $(BUILD)/,msleaks-bpf standin workloads unit) $(BUILD)/guest/
