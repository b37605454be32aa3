# LD_LIBRARY_PATH gives it its libraries. Those of 8.1 have the names that every release has.
$(WORKLOAD_DIR)/api_calls: tests/workloads/api/api_calls.cpp tests/standin/api/api.h \
		$(WORKLOAD_HEADERS) $(addprefix $(BUILD)/standin/,api/libhccl.so 8.1/libascendcl.so \
		8.1/libruntime.so 8.1/libms_tools_ext.so)
	@mkdir -p $(@D)
	$(call say,CXX) $(CXX) -std=gnu++17 $(WORKLOAD_FLAGS) -Wl,-rpath-link,$(BUILD)/standin/8.1 \
		-o $@ $(filter %.cpp %.so,$^)

workloads: $(WORKLOAD_DIR)/api_calls
