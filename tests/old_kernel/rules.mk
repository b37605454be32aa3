# Holds the perf back end's object, as built for each architecture, to the rules of Linux 4.19.
OLD_KERNEL := $(BUILD)/old_kernel
OLD_KERNEL_OBJECTS := $(ARCHES:%=$(OLD_KERNEL)/%.bpf.o)
OFFENDERS := $(BUILD)/obj/tests/old_kernel/offenders.bpf.o

.PHONY: test-old-kernel

$(OLD_KERNEL_OBJECTS) $(OFFENDERS): private BPF_FLAGS += $(OLD_BPF_FLAGS)

$(OLD_KERNEL)/%.bpf.o: bpf/perf/tracer.bpf.c $(BUILD)/obj/bpf/perf/tracer.bpf.o
	@mkdir -p $(@D)
	$(call say,BPF) $(if $(filter $*,$(ARCH)),cp $(lastword $^) $@,\
		$(CLANG) $(subst vmlinux/$(ARCH),vmlinux/$*,$(BPF_FLAGS)) -c -o $@ $<)

$(OLD_KERNEL)/disguise.so: tests/old_kernel/disguise.c
	@mkdir -p $(@D)
	$(call say,CC) $(CC) -D_GNU_SOURCE $(WARNINGS) -O2 -shared -fPIC -o $@ $< -ldl

test-old-kernel: $(OLD_KERNEL_OBJECTS) $(OFFENDERS) $(BUILD)/obj/bpf/tracer.bpf.o
	@$(PYTHON) -B tests/old_kernel/check.py $(OLD_KERNEL_OBJECTS)
	@MSLEAKS_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -q -p no:cacheprovider tests/old_kernel

test-e2e: $(OLD_KERNEL)/disguise.so
