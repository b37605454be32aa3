# standin/frameworks/ holds libnnopbase.so, MindSpore's libraries, and libatb.so in each string ABI.
FRAMEWORKS := $(STANDIN)/frameworks
ATB_LIBRARIES := $(patsubst %,$(FRAMEWORKS)/cxx_abi_%/libatb.so,0 1)
MINDSPORE_LIBRARIES := $(patsubst %,$(FRAMEWORKS)/libmindspore_%.so,memory_pool core)
FRAMEWORK_LIBRARIES := $(FRAMEWORKS)/libnnopbase.so $(ATB_LIBRARIES) $(MINDSPORE_LIBRARIES)

$(FRAMEWORKS)/libnnopbase.so: tests/standin/frameworks/nnopbase.cpp
$(ATB_LIBRARIES): tests/standin/frameworks/atb.cpp
$(FRAMEWORKS)/cxx_abi_0/libatb.so: private STRING_ABI := -D_GLIBCXX_USE_CXX11_ABI=0
$(FRAMEWORKS)/libmindspore_core.so: tests/standin/frameworks/mindspore_core.cpp
$(FRAMEWORKS)/libmindspore_memory_pool.so: tests/standin/frameworks/mindspore.cpp \
	$(STANDIN)/9.2/devlib/libascendcl.so

$(FRAMEWORK_LIBRARIES): $(STANDIN_HEADERS) tests/standin/frameworks/rules.mk
	@mkdir -p $(@D)
	$(call say,SO) $(CXX) -std=gnu++17 $(WARNINGS) $(UNPROTECTED_$(ARCH)) $(STRING_ABI) -O2 -fPIC \
		-shared -s -Wl,--build-id=none,-soname,$(@F) -o $@ $(filter %.cpp %.so,$^)

standins: $(FRAMEWORK_LIBRARIES)
