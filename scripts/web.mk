# The HTML page. Its bundle does not depend on the compiler, so every BUILD shares one.
WEB_BUILD := build/web
WEB_PAGE := $(WEB_BUILD)/page.inc
WEB_SOURCES := $(shell find user/web -name node_modules -prune -o -type f -print)
WEB_LIBRARIES := user/web/node_modules/.installed
WEB_TOOLS := tests/web/node_modules/.installed
WEB_BIN := tests/web/node_modules/.bin
PRETTIER := $(WEB_BIN)/prettier --log-level warn --print-width 100 user/web tests/web

# Builds for several architectures can get here at once.
%/node_modules/.installed: %/package-lock.json
	$(call say,NPM) flock $* scripts/install-npm.sh $*

$(WEB_PAGE): $(WEB_SOURCES) $(WEB_LIBRARIES)
	$(call say,WEB) node user/web/build.js $(@D)

EMBEDS_PAGE := $(BUILD)/obj/user/page/document.o $(BUILD)/tidy/user/page/document.c.ok
$(EMBEDS_PAGE): $(WEB_PAGE)
$(EMBEDS_PAGE): private SOURCE_FLAGS += -I$(WEB_BUILD)

.PHONY: lint-web format-web test-page-scale

lint: lint-web
format: format-web
test-e2e: $(WEB_TOOLS)

lint-web: $(WEB_PAGE) $(WEB_TOOLS)
	@$(WEB_BIN)/tsc --project user/web
	@$(WEB_BIN)/eslint --max-warnings 0 --config tests/web/eslint.config.js user/web
	@$(PRETTIER) --check

format-web: $(WEB_TOOLS)
	@$(PRETTIER) --write

$(BUILD)/web-tests/make_capture: $(BUILD)/obj/tests/web/make_capture.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

test-e2e: $(BUILD)/web-tests/make_capture

test-page-scale: $(PROGRAM) $(BUILD)/web-tests/make_capture $(WEB_TOOLS)
	@MSLEAKS_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -s tests/e2e/page_scale.py
