package chart

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"plimsoll.dev/plimsoll/test/cluster"
	"plimsoll.dev/plimsoll/test/prometheus"
)

// What kube-prometheus-stack grants its Prometheus for /metrics.
const scraper = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: scraper}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: scraper}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: scraper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: scraper}
subjects: [{kind: ServiceAccount, name: scraper, namespace: default}]`

// What the chart's ServiceMonitor asks for.
const scrapeConfig = `
scrape_configs:
  - job_name: plimsoll
    scrape_interval: 2s
    scheme: https
    tls_config: {insecure_skip_verify: true}
    authorization: {credentials: %q}
    static_configs: [{targets: [%q]}]`

// shippedQueries are those of the alerts and of the dashboard, as the chart renders them.
func shippedQueries(t *testing.T) (queries []string) {
	render := func(values string) string {
		text, err := helm(os.DevNull, values, chartArgs("template", "--show-only", "templates/monitoring.yaml")...)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	type withQuery struct{ Expr string }
	alerts := decode[struct {
		Spec struct{ Groups []struct{ Rules []withQuery } }
	}](t, render("monitoring: {prometheusRule: true}"))
	for _, rule := range alerts.Spec.Groups[0].Rules {
		queries = append(queries, rule.Expr)
	}
	files := decode[struct{ Data map[string]string }](t, render("monitoring: {dashboard: true}"))
	dashboard := decode[struct {
		Panels []struct{ Targets []withQuery }
	}](t, files.Data["plimsoll.json"])
	if len(queries) == 0 || len(dashboard.Panels) == 0 {
		t.Fatal("no alerts, or no panels")
	}
	variables := strings.NewReplacer("$profile", ".*", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	return queries
}

func TestAlertsAndDashboardUseWhatIsExported(t *testing.T) {
	c := install(t, "usage: {interval: 1s}")
	c.Apply(scraper)
	c.Create(cluster.Node("a", "8", "16Gi"))
	// As in a pod: the service account checks callers, and only the probes' paths are open.
	kubeconfig := c.KubeconfigFor(home, home)
	replica := startReplica(t, c, kubeconfig, "--authentication-kubeconfig="+kubeconfig, "--authorization-kubeconfig="+kubeconfig,
		"--authentication-skip-lookup") // the test cluster has no client CA to look up
	c.Create(cluster.Pod("web"))
	c.Settle("web", 1)

	credentials, err := clientcmd.BuildConfigFromFlags("", c.KubeconfigFor("default", "scraper"))
	c.Must(err)
	server := prometheus.Start(t, fmt.Sprintf(scrapeConfig, credentials.BearerToken, strings.TrimPrefix(replica.URL, "https://")), "")
	count := func(query string) int {
		count, err := server.Count(c.Context(), query)
		c.Must(err)
		return count
	}
	c.Eventually("a scrape of the leader", func() bool { return count(`scheduler_schedule_attempts_total`) > 0 })

	selector, grouping := regexp.MustCompile(`\w+\{[^}]*\}`), regexp.MustCompile(`by \(([^)]*)\)`)
	for _, query := range shippedQueries(t) {
		count(query) // it must parse and run
		selectors := selector.FindAllString(query, -1)
		if len(selectors) == 0 || slices.ContainsFunc(selectors, func(s string) bool { return count(s) == 0 }) {
			t.Errorf("a selector matches nothing that the scheduler exports, in: %s", query)
		} else if by := grouping.FindStringSubmatch(query); by != nil {
			for label := range strings.SplitSeq(by[1], ", ") {
				if count(strings.Replace(selectors[0], "{", "{"+label+`!="",`, 1)) == 0 {
					t.Errorf("%s has no label %s", selectors[0], label)
				}
			}
		}
	}
}
