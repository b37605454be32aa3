# standin/python/ is a folder for PYTHONPATH. Its modules load into any CPython with the GIL.
PYTHON_STANDIN := $(STANDIN)/python
MODULE_FLAGS := $(UNPROTECTED_$(ARCH)) -fvisibility=hidden
MODULE_HEADERS := $(STANDIN_HEADERS) tests/standin/python/rules.mk
TORCH_NPU_RUNPATH := -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/lib'

$(PYTHON_STANDIN)/mstx.so: tests/standin/python/mstx_module.c $(MODULE_HEADERS)
	$(call link_standin,$(MODULE_FLAGS))

$(PYTHON_STANDIN)/torch_npu/lib/libtorch_npu.so: tests/standin/python/torch_npu_mstx.cpp \
		$(patsubst %,$(BUILD)/obj/torch_npu/gcc-new/%.o,allocator device_pool profiler runtime workspace) \
		$(STANDIN)/9.2/devlib/libascendcl.so $(MODULE_HEADERS)
	@mkdir -p $(@D)
	$(call say,SO) $(CXX) $(WARNINGS) $(MODULE_FLAGS) -O2 -fstack-protector-all -fPIC -shared -s \
		-Wl,-Bsymbolic-functions,-soname,$(@F) -o $@ $(filter %.cpp %.o %.so,$^)

$(PYTHON_STANDIN)/torch_npu/_C.so: tests/standin/python/torch_npu_stub.c \
		$(PYTHON_STANDIN)/torch_npu/lib/libtorch_npu.so $(MODULE_HEADERS)
	$(call link_standin,$(MODULE_FLAGS) $(TORCH_NPU_RUNPATH))

standins: $(PYTHON_STANDIN)/mstx.so $(PYTHON_STANDIN)/torch_npu/_C.so
