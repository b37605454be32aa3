$(WORKLOAD_DIR)/embed_python: $(WORKLOAD_DIR)/obj/python/embed_python.c.o
	$(call say,LINK) $(CC) -o $@ $< -ldl

$(WORKLOAD_DIR)/obj/python/extension.c.o: WORKLOAD_FLAGS += -fPIC

$(WORKLOAD_DIR)/libextension.so: $(WORKLOAD_DIR)/obj/python/extension.c.o $(ASCEND_LIBRARIES)
	$(call say,LINK) $(CC) -shared -pthread -o $@ $< -Wl,--as-needed $(ASCEND_LIBRARIES)

workloads: $(WORKLOAD_DIR)/embed_python $(WORKLOAD_DIR)/libextension.so
