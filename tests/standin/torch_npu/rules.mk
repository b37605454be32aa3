# standin/torch_npu/VARIANT/libtorch_npu.so, from every .cpp file here.
#
#   {gcc,clang}-{new,old}   by compiler and record layout; stripped
#   lto                     the report function is inlined into its callers; stripped
#   symbols                 gcc-new, not stripped
#   debug                   gcc-new, with a link to a debug file beside it
TORCH_NPU := $(STANDIN)/torch_npu
TORCH_NPU_SOURCES := $(wildcard tests/standin/torch_npu/*.cpp)
TORCH_NPU_HEADERS := $(STANDIN_HEADERS) tests/standin/torch_npu/rules.mk
TORCH_NPU_STRIPPED := gcc-new gcc-old clang-new clang-old lto
# Before stripping. Guests do not need these.
TORCH_NPU_WHOLE := $(BUILD)/obj/torch_npu
TORCH_NPU_ACL := $(STANDIN)/9.2/devlib/libascendcl.so
TORCH_NPU_OBJCOPY = $(shell $(CC) -print-prog-name=objcopy)

TORCH_NPU_FLAGS := -std=gnu++17 $(WARNINGS) -O2 -fPIC -fvisibility=hidden -fstack-protector-all
TORCH_NPU_LINK := -shared -pthread -Wl,--build-id=none,-Bsymbolic-functions,-soname,libtorch_npu.so
torch_npu_clang = $(CLANG) --driver-mode=g++ --target=$(1)-linux-gnu -fuse-ld=lld \
	-Wno-unused-command-line-argument

# $(1): a name. $(2): the compiler and its flags. $(3): libraries.
define torch_npu_build
$(TORCH_NPU_WHOLE)/$(1)/%.o: tests/standin/torch_npu/%.cpp $(TORCH_NPU_HEADERS)
	@mkdir -p $$(@D)
	$$(call say,CXX) $(2) $(TORCH_NPU_FLAGS) -c -o $$@ $$<

$(TORCH_NPU_WHOLE)/$(1).so: $(3) \
		$(TORCH_NPU_SOURCES:tests/standin/torch_npu/%.cpp=$(TORCH_NPU_WHOLE)/$(1)/%.o)
	$$(call say,SO) $(2) $(TORCH_NPU_FLAGS) $(TORCH_NPU_LINK) -o $$@ $$(filter %.o,$$^) $(3)
endef

torch_npu_native = $(eval $(call torch_npu_build,$(1),$(2) $(UNPROTECTED_$(ARCH)),$(TORCH_NPU_ACL)))
$(call torch_npu_native,gcc-new,$(CXX))
$(call torch_npu_native,gcc-old,$(CXX) -DOLD_LAYOUT)
$(call torch_npu_native,clang-new,$(call torch_npu_clang,$(ARCH)))
$(call torch_npu_native,clang-old,$(call torch_npu_clang,$(ARCH)) -DOLD_LAYOUT)
$(call torch_npu_native,lto,$(call torch_npu_clang,$(ARCH)) -flto=thin -DINLINE_REPORT)

$(TORCH_NPU_STRIPPED:%=$(TORCH_NPU)/%/libtorch_npu.so): $(TORCH_NPU)/%/libtorch_npu.so: \
		$(TORCH_NPU_WHOLE)/%.so
	@mkdir -p $(@D)
	$(call say,STRIP) $(TORCH_NPU_OBJCOPY) --strip-all $< $@

$(TORCH_NPU)/symbols/libtorch_npu.so: $(TORCH_NPU_WHOLE)/gcc-new.so
	@mkdir -p $(@D)
	$(call say,CP) cp $< $@

$(TORCH_NPU)/debug/libtorch_npu.so: $(TORCH_NPU_WHOLE)/gcc-new.so
	@mkdir -p $(@D)
	$(call say,SPLIT) $(TORCH_NPU_OBJCOPY) --only-keep-debug $< $@.debug && \
		$(TORCH_NPU_OBJCOPY) --strip-all --add-gnu-debuglink=$@.debug $< $@

standins: $(patsubst %,$(TORCH_NPU)/%/libtorch_npu.so,$(TORCH_NPU_STRIPPED) symbols debug)

# For test_pool_search, which reads both architectures on any host that has the other's C++ library.
POOL_FIXTURE_ARCHES := $(foreach arch,x86_64 aarch64,\
	$(if $(filter $(arch),$(ARCH))$(shell command -v $(arch)-linux-gnu-g++),$(arch)))
OTHER_ARCH := $(filter-out $(ARCH),$(POOL_FIXTURE_ARCHES))
POOL_FIXTURES := $(foreach arch,$(POOL_FIXTURE_ARCHES),$(foreach name,gcc-new clang-new lto,\
	$(BUILD)/fixtures/torch_npu-$(arch)-$(name).so))

torch_npu_foreign = $(eval $(call torch_npu_build,$(OTHER_ARCH)-$(1),$(2)))
ifneq ($(OTHER_ARCH),)
$(call torch_npu_foreign,gcc-new,$(OTHER_ARCH)-linux-gnu-g++)
$(call torch_npu_foreign,clang-new,$(call torch_npu_clang,$(OTHER_ARCH)))
$(call torch_npu_foreign,lto,$(call torch_npu_clang,$(OTHER_ARCH)) -flto=thin -DINLINE_REPORT)
endif

define torch_npu_fixture
@mkdir -p $(@D)
$(call say,STRIP) cp $< $@ && llvm-objcopy --strip-all $< $(@:.so=-stripped.so)
endef

$(BUILD)/fixtures/torch_npu-$(ARCH)-%.so: $(TORCH_NPU_WHOLE)/%.so
	$(torch_npu_fixture)

$(BUILD)/fixtures/torch_npu-$(OTHER_ARCH)-%.so: $(TORCH_NPU_WHOLE)/$(OTHER_ARCH)-%.so
	$(torch_npu_fixture)

$(BUILD)/unit/test_pool_search: | $(POOL_FIXTURES) $(FIXTURE_FILES)
