# Programs for the tracer to trace, built as a user's would be: optimised, with debug data, and
# without frame pointers on x86-64. On arm64 they sign their return addresses.
WORKLOAD_DIR := $(BUILD)/workloads
WORKLOAD_HEADERS := $(wildcard tests/standin/include/*.h tests/workloads/*/*.h) \
	tests/workloads/rules.mk
WORKLOAD_FLAGS_x86_64 := -fomit-frame-pointer
WORKLOAD_FLAGS_aarch64 := -mbranch-protection=standard
WORKLOAD_FLAGS := -D_GNU_SOURCE $(WARNINGS) -O2 -g -pthread $(WORKLOAD_FLAGS_$(ARCH))
WORKLOAD_OBJCOPY = $(shell $(CC) -print-prog-name=objcopy)

# Linked with the stub of libascendcl.so, so that one program runs on every layout. It finds the
# newest by itself, and LD_LIBRARY_PATH chooses another.
ASCEND_LIBRARIES := $(addprefix $(BUILD)/standin/9.2/,\
	devlib/libascendcl.so libruntime.so libms_tools_ext.so libascend_hal.so)
ASCEND_RUNPATH := -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/../standin/9.2'

JOB_OBJECTS := $(patsubst tests/workloads/%,$(WORKLOAD_DIR)/obj/%.o,\
	$(wildcard tests/workloads/job/*.c tests/workloads/job/*.cpp))

$(WORKLOAD_DIR)/obj/%.c.o: tests/workloads/%.c $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(call say,CC) $(CC) -std=gnu11 $(WORKLOAD_FLAGS) -c -o $@ $<

$(WORKLOAD_DIR)/obj/%.cpp.o: tests/workloads/%.cpp $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(call say,CXX) $(CXX) -fno-exceptions $(WORKLOAD_FLAGS) -c -o $@ $<

$(WORKLOAD_DIR)/train: $(WORKLOAD_DIR)/obj/train.c.o
$(WORKLOAD_DIR)/job: $(JOB_OBJECTS)

# The demo builds only this release, and so needs none of the tests' tools.
NEWEST_RELEASE := $(filter $(BUILD)/standin/9.2/%,$(STANDINS))

$(WORKLOAD_DIR)/job: | standins
$(WORKLOAD_DIR)/train $(WORKLOAD_DIR)/job: $(ASCEND_LIBRARIES) | $(NEWEST_RELEASE)
	$(call say,LINK) $(CC) -pthread $(ASCEND_RUNPATH) -o $@ $(filter %.o,$^) \
		-Wl,--as-needed $(ASCEND_LIBRARIES) -ldl

$(WORKLOAD_DIR)/late_loader: $(WORKLOAD_DIR)/obj/late_loader.c.o
	$(call say,LINK) $(CC) -o $@ $< -ldl

$(WORKLOAD_DIR)/stripped_job.debug: $(WORKLOAD_DIR)/job
	$(call say,SPLIT) $(WORKLOAD_OBJCOPY) --only-keep-debug $< $@

$(WORKLOAD_DIR)/stripped_job: $(WORKLOAD_DIR)/job $(WORKLOAD_DIR)/stripped_job.debug
	$(call say,STRIP) $(WORKLOAD_OBJCOPY) --strip-all --add-gnu-debuglink=$@.debug $< $@

.PHONY: workloads
workloads: standins $(addprefix $(WORKLOAD_DIR)/,train job stripped_job late_loader)

include $(wildcard tests/workloads/*/rules.mk)
