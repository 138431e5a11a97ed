# The chart, the manifests rendered from it, and the alert rules.

.PHONY: manifests lint-chart test-alerts test-kyverno need-chart-tools

lint: lint-chart
test: test-alerts
test-e2e: need-chart-tools

need-chart-tools:
	@.ci/need helm kubectl prometheus

manifests: ## Render config/manifests from the chart
	@.ci/need helm
	config/manifests/render

lint-chart: ## Lint the chart, and check that config/manifests is current
	@.ci/need helm
	helm lint --strict --quiet config/chart --set image=registry.invalid/plimsoll
	config/manifests/render --check

test-alerts: ## Test the alert rules
	@.ci/need prometheus
	promtool test rules config/monitoring/alerts_test.yaml

test-kyverno: ## Run the Kyverno policy on sample pods; needs Kyverno's command-line tool
	kyverno test --require-tests test/chart/testdata/kyverno
