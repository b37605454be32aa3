# It finds the gcc-new libtorch_npu.so by itself, and LD_LIBRARY_PATH chooses another.
POOL_LIBRARY := $(BUILD)/standin/torch_npu/gcc-new/libtorch_npu.so
POOL_RUNPATH := $(ASCEND_RUNPATH) -Wl,-rpath,'$$ORIGIN/../standin/torch_npu/gcc-new'

$(WORKLOAD_DIR)/pool: $(wildcard tests/workloads/pool/*.cpp) tests/standin/torch_npu/torch_npu.h \
		$(WORKLOAD_HEADERS) $(POOL_LIBRARY) $(ASCEND_LIBRARIES) | standins
	@mkdir -p $(@D)
	$(call say,CXX) $(CXX) -std=gnu++17 $(WORKLOAD_FLAGS) -fPIC $(POOL_RUNPATH) -o $@ \
		$(filter %.cpp,$^) -Wl,--as-needed $(POOL_LIBRARY) $(ASCEND_LIBRARIES)

workloads: $(WORKLOAD_DIR)/pool
