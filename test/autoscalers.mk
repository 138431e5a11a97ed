# The tests that run the real Cluster Autoscaler and Karpenter, which docs/autoscalers.md says how to build.

AUTOSCALER_PATHS := PLIMSOLL_CLUSTER_AUTOSCALER PLIMSOLL_KARPENTER PLIMSOLL_KARPENTER_SOURCE
unset_autoscaler_paths = $(strip $(foreach path,$(AUTOSCALER_PATHS),$(if $($(path)),,$(path))))

.PHONY: test-autoscalers name-skipped-autoscalers

test-autoscalers: ## Run the tests with the real autoscalers, and fail if one of them is missing
	$(if $(unset_autoscaler_paths),$(error Set $(unset_autoscaler_paths): see docs/autoscalers.md))
	@$(MAKE) --no-print-directory test-e2e E2E=./test/autoscalers TESTFLAGS='-v -run Real'

# Without -v, go test does not say what it skips.
test-e2e: name-skipped-autoscalers

name-skipped-autoscalers:
	@$(if $(and $(unset_autoscaler_paths),$(filter ./test/... ./test/autoscalers%,$(E2E))),\
		echo 'Skipping tests with the real autoscalers: $(unset_autoscaler_paths) not set. See docs/autoscalers.md.',:)
