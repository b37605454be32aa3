# LD_LIBRARY_PATH gives these their libraries.
KERNEL_IMAGE_DIR := $(WORKLOAD_DIR)/obj/launches
KERNEL_IMAGES := $(patsubst %,$(KERNEL_IMAGE_DIR)/%_image.o,first second)
LAUNCH_WORKLOADS := $(addprefix $(WORKLOAD_DIR)/,launches atb_abi_0 atb_abi_1 mindspore)
LAUNCH_FRAMEWORKS := $(BUILD)/standin/frameworks

$(KERNEL_IMAGES): tests/workloads/launches/kernels.c $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(call say,CC) $(CC) $(WARNINGS) $(if $(findstring second,$(@F)),-DSECOND) -c -o $@ $<

$(WORKLOAD_DIR)/launches: tests/workloads/launches/launches.cpp $(KERNEL_IMAGES) \
	$(LAUNCH_FRAMEWORKS)/libnnopbase.so $(BUILD)/standin/torch_npu/gcc-new/libtorch_npu.so
$(WORKLOAD_DIR)/atb_abi_0 $(WORKLOAD_DIR)/atb_abi_1: $(WORKLOAD_DIR)/atb_abi_%: \
	tests/workloads/launches/atb.cpp $(LAUNCH_FRAMEWORKS)/cxx_abi_%/libatb.so
$(WORKLOAD_DIR)/atb_abi_0: private WORKLOAD_FLAGS += -D_GLIBCXX_USE_CXX11_ABI=0
$(WORKLOAD_DIR)/mindspore: tests/workloads/launches/mindspore.cpp \
	$(patsubst %,$(LAUNCH_FRAMEWORKS)/libmindspore_%.so,memory_pool core)

$(LAUNCH_WORKLOADS): $(WORKLOAD_HEADERS) $(ASCEND_LIBRARIES) | standins
	@mkdir -p $(@D)
	$(call say,CXX) $(CXX) -std=gnu++17 $(WORKLOAD_FLAGS) -Wa,-I$(KERNEL_IMAGE_DIR) \
		-Wl,-rpath-link,$(BUILD)/standin/9.2 -o $@ $(filter %.cpp,$^) \
		-Wl,--no-as-needed $(filter-out $(ASCEND_LIBRARIES),$(filter %.so,$^)) \
		-Wl,--as-needed $(ASCEND_LIBRARIES)

workloads: $(LAUNCH_WORKLOADS)
