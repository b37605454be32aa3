# The README's commands, in a minimal Debian root. FRESH_ROOT=FOLDER keeps it for the next run.
FRESH_GOALS ?= demo test
APT_MIRROR = $(firstword $(shell apt-get indextargets --format '$$(REPO_URI)' 'Label: Debian'))

.PHONY: test-fresh

test-fresh:
	@scripts/as-root.sh scripts/check-fresh.sh '$(or $(MSLEAKS_DEBIAN_MIRROR),$(APT_MIRROR))' \
		'$(abspath $(FRESH_ROOT))' $(FRESH_GOALS)
