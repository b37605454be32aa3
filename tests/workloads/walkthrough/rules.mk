# A folder in which the manual's commands run: a job, and what a host with an NPU has installed.
WALKTHROUGH := $(BUILD)/walkthrough
WALKTHROUGH_POOL := $(BUILD)/standin/python/torch_npu/lib/libtorch_npu.so

$(WORKLOAD_DIR)/libtensors.so: tests/workloads/walkthrough/tensors.cpp $(WORKLOAD_HEADERS) \
		tests/standin/torch_npu/torch_npu.h $(WALKTHROUGH_POOL) $(ASCEND_LIBRARIES)
	@mkdir -p $(@D)
	$(call say,CXX) $(CXX) -std=gnu++17 $(WORKLOAD_FLAGS) -fPIC -shared -s -o $@ $< \
		-Wl,-rpath,'$$ORIGIN/torch_npu/lib',--as-needed $(WALKTHROUGH_POOL) $(ASCEND_LIBRARIES)

.PHONY: walkthrough walkthrough-files

walkthrough: $(PROGRAM) walkthrough-files
test-e2e: walkthrough-files

# Made anew each time, since the reader edits the job.
walkthrough-files: $(WORKLOAD_DIR)/libtensors.so $(NEWEST_RELEASE) \
		$(BUILD)/standin/python/torch_npu/_C.so
	@rm -rf $(WALKTHROUGH)/lib64 && mkdir -p $(WALKTHROUGH)/lib64 $(WALKTHROUGH)/site-packages
	@cp -L $(BUILD)/standin/9.2/*.so $(WALKTHROUGH)/lib64
	@cp -r --remove-destination $< tests/workloads/walkthrough/torch.py \
		$(BUILD)/standin/python/torch_npu $(WALKTHROUGH)/site-packages
	@cp tests/workloads/walkthrough/torch_npu.py $(WALKTHROUGH)/site-packages/torch_npu/__init__.py
	@cp tests/workloads/walkthrough/train.py examples/npu_check.py $(WALKTHROUGH)
