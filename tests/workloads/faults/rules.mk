FAULT_OBJECTS := $(WORKLOAD_DIR)/obj/faults
FAULT_PROGRAMS := $(addprefix $(WORKLOAD_DIR)/,busy many)
FAULT_LIBRARIES := $(addprefix $(WORKLOAD_DIR)/,libbusy.so plug_in.so)

$(FAULT_OBJECTS)/%: WORKLOAD_FLAGS += -fexceptions -fPIC

$(WORKLOAD_DIR)/busy $(WORKLOAD_DIR)/libbusy.so: $(addprefix $(FAULT_OBJECTS)/,busy.cpp.o tricks.cpp.o)
$(WORKLOAD_DIR)/many: $(FAULT_OBJECTS)/many.c.o
$(WORKLOAD_DIR)/plug_in.so: $(FAULT_OBJECTS)/plug_in.c.o

$(FAULT_PROGRAMS) $(FAULT_LIBRARIES): $(ASCEND_LIBRARIES) | standins
	$(call say,LINK) $(CXX) -pthread $(if $(filter %.so,$@),-shared) -o $@ $(filter %.o,$^) \
		-Wl,--as-needed,-rpath-link,$(BUILD)/standin/9.2 $(ASCEND_LIBRARIES) -ldl -lrt

workloads: $(FAULT_PROGRAMS) $(FAULT_LIBRARIES)
