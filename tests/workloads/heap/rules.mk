HEAP_OBJECTS := $(WORKLOAD_DIR)/obj/heap
HEAP_PROGRAMS := $(addprefix $(WORKLOAD_DIR)/,heap_job lost_c lost_cpp)

# The compiler would otherwise remove an allocation whose block is never used.
$(HEAP_OBJECTS)/%: WORKLOAD_FLAGS += -fno-builtin -fexceptions -fPIC

$(WORKLOAD_DIR)/heap_job: $(addprefix $(HEAP_OBJECTS)/,main.c.o calls.c.o operators.cpp.o waiting.c.o)
$(WORKLOAD_DIR)/lost_c: $(HEAP_OBJECTS)/lost.c.o
$(WORKLOAD_DIR)/lost_cpp: $(HEAP_OBJECTS)/lost.cpp.o

# Lazy binding would leave copies of registers, and so of pointers, on the stack.
$(HEAP_PROGRAMS):
	$(call say,LINK) $(CXX) -pthread -Wl,--as-needed,-z,now -o $@ $^

$(WORKLOAD_DIR)/leaky.so: $(HEAP_OBJECTS)/leaky_module.c.o
	$(call say,LINK) $(CC) -shared -o $@ $<

workloads: $(HEAP_PROGRAMS) $(WORKLOAD_DIR)/leaky.so
