# Libraries that take each other's place. The second has the first's frames, and the third has not.
$(WORKLOAD_DIR)/libsame_six.so: private WORKLOAD_FLAGS += -DINNER_BYTES=512

$(WORKLOAD_DIR)/libsame_%.so: tests/workloads/same_address/library.c
	@mkdir -p $(@D)
	$(call say,SO) $(CC) $(WORKLOAD_FLAGS) -DINNER=keep_in_$* -fPIC -shared -o $@ $<

$(WORKLOAD_DIR)/same_address: $(WORKLOAD_DIR)/obj/same_address/main.c.o $(ASCEND_LIBRARIES)
	$(call say,LINK) $(CC) -o $@ $< -Wl,--no-as-needed $(filter %_hal.so,$^) -ldl

workloads: $(WORKLOAD_DIR)/same_address $(foreach name,one two six,$(WORKLOAD_DIR)/libsame_$(name).so)
