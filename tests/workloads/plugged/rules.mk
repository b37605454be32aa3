$(WORKLOAD_DIR)/libplug.so: tests/workloads/plugged/plug.cpp $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(call say,SO) $(CXX) $(WORKLOAD_FLAGS) -fPIC -shared -s -Wl,-soname,$(@F) -o $@ $< -ldl

$(WORKLOAD_DIR)/plugged: tests/workloads/plugged/plugged.cpp $(WORKLOAD_DIR)/libplug.so \
		$(WORKLOAD_HEADERS)
	$(call say,CXX) $(CXX) $(WORKLOAD_FLAGS) -Wl,--enable-new-dtags,-rpath,'$$ORIGIN' -o $@ \
		$(filter %.cpp %.so,$^)

workloads: $(WORKLOAD_DIR)/plugged
