# The calls that only --api looks at, in each release's libraries, and two libraries more.
$(STANDIN_LAYOUTS:%=$(STANDIN)/%/libruntime.so): tests/standin/api/runtime.c
$(addprefix $(STANDIN)/,8.1/libascendcl.so 8.5/libacl_rt_impl.so 9.2/libruntime.so): \
	tests/standin/api/impl.c
$(STANDIN)/8.5/libacl_rt.so $(STANDIN)/9.2/libacl_rt.so: tests/standin/api/forwarders.c

$(STANDIN)/api/libhccl.so: tests/standin/api/hccl.c $(STANDIN)/8.1/libruntime.so $(STANDIN_HEADERS)
	$(call link_standin,$(TOOLKIT_FLAGS))

$(STANDIN)/api/libopapi.so: tests/standin/api/opapi.c $(STANDIN)/8.1/libruntime.so \
		$(STANDIN_HEADERS)
	$(call link_standin,$(TOOLKIT_FLAGS) -O0)

standins: $(STANDIN)/api/libhccl.so $(STANDIN)/api/libopapi.so
