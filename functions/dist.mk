.PHONY: dist functions build-WebhookFunction build-DispatcherFunction

DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

STAGE := $(DIST)/.stage
PACK := go run ./internal/pack
BUILD_FUNCTION := GOOS=linux GOARCH=arm64 go build -tags lambda.norpc -ldflags '-s -w'
MODULE := $(wildcard infra/*.tf infra/*.tftpl infra/examples/*/*.tf infra/examples/*/*/*.tf)
CLI_ARCHIVES := $(foreach platform,$(PLATFORMS),dayfly_$(VERSION)_$(subst /,_,$(platform)).tar.gz)
MODULE_ARCHIVE := dayfly-terraform_$(VERSION).zip

functions:
	for function in webhook dispatcher; do \
		$(BUILD_FUNCTION) -o "$(STAGE)/bootstrap" ./functions/$$function && \
		$(PACK) "$(DIST)/$$function.zip" "bootstrap=$(STAGE)/bootstrap" || exit; \
	done
	rm -r "$(STAGE)"

dist: functions
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -ldflags '$(LDFLAGS)' -o "$(STAGE)/dayfly" ./cmd/dayfly && \
		$(PACK) "$(DIST)/dayfly_$(VERSION)_$${platform%/*}_$${platform#*/}.tar.gz" "dayfly=$(STAGE)/dayfly" \
			$(foreach file,$(wildcard LICENSE*),$(file)=$(file)) || exit; \
	done
	rm -r "$(STAGE)"
	@$(PACK) "$(DIST)/$(MODULE_ARCHIVE)" $(foreach file,$(MODULE),$(file:infra/%=%)=$(file)) \
		"functions/webhook.zip=$(DIST)/webhook.zip" "functions/dispatcher.zip=$(DIST)/dispatcher.zip"
	cd "$(DIST)" && $$(command -v sha256sum || echo shasum -a 256) \
		webhook.zip dispatcher.zip $(MODULE_ARCHIVE) $(CLI_ARCHIVES) >SHA256SUMS

# `sam build` calls these, named for the functions in template.yaml.
build-WebhookFunction:
	$(BUILD_FUNCTION) -o "$(ARTIFACTS_DIR)/bootstrap" ./functions/webhook

build-DispatcherFunction:
	$(BUILD_FUNCTION) -o "$(ARTIFACTS_DIR)/bootstrap" ./functions/dispatcher
