$(WORKLOAD_DIR)/wasteful: tests/workloads/wasteful/wasteful.cpp $(WORKLOAD_HEADERS) \
	$(BUILD)/standin/torch_npu/gcc-new/libtorch_npu.so $(ASCEND_LIBRARIES) | standins
	@mkdir -p $(@D)
	$(call say,CXX) $(CXX) -std=gnu++17 $(WORKLOAD_FLAGS) -Wl,-rpath-link,$(BUILD)/standin/9.2 \
		-o $@ $< $(filter %.so,$^)

workloads: $(WORKLOAD_DIR)/wasteful
