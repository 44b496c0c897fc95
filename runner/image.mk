.PHONY: image

# The settings reach the script through the environment; docs/image.md lists them.
image:
	@VERSION='$(VERSION)' runner/image.sh
