LEAKERS := $(WORKLOAD_DIR)/libleak_first.so $(WORKLOAD_DIR)/libleak_second.so

$(WORKLOAD_DIR)/libleak_%.so: tests/workloads/two_libraries/leaker.c
	@mkdir -p $(@D)
	$(call say,SO) $(CC) $(WORKLOAD_FLAGS) -DLEAK=leak_in_$* -fPIC -shared -Wl,-soname,$(@F) -o $@ $<

$(WORKLOAD_DIR)/two_libraries: $(WORKLOAD_DIR)/obj/two_libraries/main.c.o $(LEAKERS)
	$(call say,LINK) $(CC) -Wl,-rpath,'$$ORIGIN' -o $@ $^

workloads: $(WORKLOAD_DIR)/two_libraries
