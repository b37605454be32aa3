# The launches of libruntime.so. Without -fno-ipa-icf, entry points that do the same would be one.
$(STANDIN_LAYOUTS:%=$(STANDIN)/%/libruntime.so): private TOOLKIT_FLAGS += -fno-ipa-icf
$(STANDIN_LAYOUTS:%=$(STANDIN)/%/libruntime.so): $(addprefix tests/standin/launch/,launch.c program.c)
