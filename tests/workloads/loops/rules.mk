LOOP_OBJECTS := $(WORKLOAD_DIR)/obj/loops
INLINE_OBJECTS := $(LOOP_OBJECTS)/inline_marks.c.o $(LOOP_OBJECTS)/inline_forward.c.o
LOOPS := $(WORKLOAD_DIR)/inline_marks $(WORKLOAD_DIR)/unmarked

# Only without optimisation do the header's functions keep their symbols.
$(INLINE_OBJECTS): WORKLOAD_FLAGS += -O0

$(WORKLOAD_DIR)/inline_marks: $(INLINE_OBJECTS)
$(WORKLOAD_DIR)/unmarked: $(LOOP_OBJECTS)/unmarked.c.o

$(LOOPS): $(ASCEND_LIBRARIES) | standins
	$(call say,LINK) $(CC) $(ASCEND_RUNPATH) -o $@ $(filter %.o,$^) \
		-Wl,--as-needed $(ASCEND_LIBRARIES)

workloads: $(LOOPS)
