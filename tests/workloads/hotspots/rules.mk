# Its source paths are relative, so a test can put the files where the program runs.
$(WORKLOAD_DIR)/hot_lines: tests/workloads/hotspots/hot_lines.c $(WORKLOAD_HEADERS) \
		$(ASCEND_LIBRARIES) | standins
	@mkdir -p $(@D)
	$(call say,CC) $(CC) -std=gnu11 $(WORKLOAD_FLAGS) -fdebug-prefix-map=$(CURDIR)=. \
		-fdebug-prefix-map="$$PWD"=. -fno-ipa-cp -fno-ipa-sra -fno-partial-inlining \
		-o $@ $< -Wl,--as-needed $(ASCEND_LIBRARIES)

$(WORKLOAD_DIR)/hot_lines_without_g: $(WORKLOAD_DIR)/hot_lines
	$(call say,STRIP) $(WORKLOAD_OBJCOPY) --strip-debug $< $@

workloads: $(WORKLOAD_DIR)/hot_lines $(WORKLOAD_DIR)/hot_lines_without_g
