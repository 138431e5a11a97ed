# Rendered from config/chart by `make manifests`.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: plimsoll-dashboard
  namespace: "plimsoll"
  labels:
    # Not the name label, by which kubectl-plimsoll finds the scheduler's configuration.
    app.kubernetes.io/part-of: plimsoll
    grafana_dashboard: "1"
data:
  plimsoll.json: |
    {
      "uid": "plimsoll",
      "title": "Plimsoll",
      "tags": ["kubernetes", "scheduler"],
      "schemaVersion": 39,
      "refresh": "30s",
      "graphTooltip": 1,
      "time": {"from": "now-6h", "to": "now"},
      "templating": {"list": [
        {
          "name": "datasource",
          "label": "Data source",
          "type": "datasource",
          "query": "prometheus"
        },
        {
          "name": "profile",
          "label": "Profile",
          "type": "query",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "query": "label_values(plimsoll_held_pods{job=\"plimsoll\"}, profile)",
          "refresh": 2,
          "multi": true,
          "includeAll": true,
          "allValue": ".*",
          "current": {"text": "All", "value": "$__all"}
        }
      ]},
      "panels": [
        {
          "id": 1,
          "type": "stat",
          "title": "Leaders",
          "description": "Must be 1.",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 0, "w": 4, "h": 4},
          "fieldConfig": {"defaults": {"unit": "none", "decimals": 0, "thresholds": {"mode": "absolute", "steps": [{"color": "red", "value": null}, {"color": "green", "value": 1}, {"color": "red", "value": 2}]}}},
          "targets": [{"refId": "A", "instant": true, "expr": "sum(leader_election_master_status{job=\"plimsoll\"}) or vector(0)"}]
        },
        {
          "id": 2,
          "type": "stat",
          "title": "Replicas up",
          "description": "The leader and its standbys.",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 4, "y": 0, "w": 4, "h": 4},
          "fieldConfig": {"defaults": {"unit": "none", "decimals": 0, "thresholds": {"mode": "absolute", "steps": [{"color": "red", "value": null}, {"color": "orange", "value": 1}, {"color": "green", "value": 2}]}}},
          "targets": [{"refId": "A", "instant": true, "expr": "sum(up{job=\"plimsoll\"}) or vector(0)"}]
        },
        {
          "id": 3,
          "type": "stat",
          "title": "Sample age",
          "description": "Past usage.maxAge, the line refuses nothing.",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 0, "w": 4, "h": 4},
          "fieldConfig": {"defaults": {"unit": "s", "decimals": 0, "thresholds": {"mode": "absolute", "steps": [{"color": "green", "value": null}, {"color": "red", "value": 180}]}}},
          "targets": [{"refId": "A", "instant": true, "expr": "max(plimsoll_sample_age_seconds{job=\"plimsoll\"} and on (instance) leader_election_master_status{job=\"plimsoll\"} == 1)"}]
        },
        {
          "id": 4,
          "type": "stat",
          "title": "Unmeasured nodes",
          "description": "The line does not protect them.",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 12, "y": 0, "w": 4, "h": 4},
          "fieldConfig": {"defaults": {"unit": "none", "decimals": 0, "thresholds": {"mode": "absolute", "steps": [{"color": "green", "value": null}, {"color": "orange", "value": 1}]}}},
          "targets": [{"refId": "A", "instant": true, "expr": "max(plimsoll_unmeasured_nodes{job=\"plimsoll\",profile=~\"$profile\"} and on (instance) leader_election_master_status{job=\"plimsoll\"} == 1)"}]
        },
        {
          "id": 5,
          "type": "stat",
          "title": "Held pods",
          "description": "Pending because of Plimsoll alone.",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 0, "w": 4, "h": 4},
          "fieldConfig": {"defaults": {"unit": "none", "decimals": 0, "thresholds": {"mode": "absolute", "steps": [{"color": "green", "value": null}, {"color": "orange", "value": 1}]}}},
          "targets": [{"refId": "A", "instant": true, "expr": "sum(plimsoll_held_pods{job=\"plimsoll\",profile=~\"$profile\"})"}]
        },
        {
          "id": 6,
          "type": "stat",
          "title": "Pods off their split",
          "description": "Outside the pool that their split wants.",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 20, "y": 0, "w": 4, "h": 4},
          "fieldConfig": {"defaults": {"unit": "none", "decimals": 0, "thresholds": {"mode": "absolute", "steps": [{"color": "green", "value": null}, {"color": "orange", "value": 1}]}}},
          "targets": [{"refId": "A", "instant": true, "expr": "sum(plimsoll_pods_off_split{job=\"plimsoll\",profile=~\"$profile\"})"}]
        },
        {
          "id": 7,
          "type": "timeseries",
          "title": "Held pods, by reason",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 4, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{reason}}", "expr": "sum by (reason) (plimsoll_held_pods{job=\"plimsoll\",profile=~\"$profile\"})"}]
        },
        {
          "id": 8,
          "type": "timeseries",
          "title": "Oldest held pod",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 4, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{reason}}", "expr": "max by (reason) (plimsoll_oldest_held_pod_seconds{job=\"plimsoll\",profile=~\"$profile\"})"}]
        },
        {
          "id": 9,
          "type": "timeseries",
          "title": "Refusals a minute",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 4, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{reason}}", "expr": "sum by (reason) (rate(plimsoll_refusals_total{job=\"plimsoll\",profile=~\"$profile\"}[$__rate_interval])) * 60"}]
        },
        {
          "id": 10,
          "type": "timeseries",
          "title": "Placed over the line, a minute",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 12, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{profile}}", "expr": "sum by (profile) (rate(plimsoll_over_the_line_total{job=\"plimsoll\",profile=~\"$profile\"}[$__rate_interval])) * 60"}]
        },
        {
          "id": 11,
          "type": "timeseries",
          "title": "Unmet preferences a minute",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 12, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{rule}}", "expr": "sum by (rule) (rate(plimsoll_unmet_preferences_total{job=\"plimsoll\",profile=~\"$profile\"}[$__rate_interval])) * 60"}]
        },
        {
          "id": 12,
          "type": "timeseries",
          "title": "Pods off their split",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 12, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{profile}}", "expr": "sum by (profile) (plimsoll_pods_off_split{job=\"plimsoll\",profile=~\"$profile\"})"}]
        },
        {
          "id": 13,
          "type": "timeseries",
          "title": "Sample age, by replica",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 20, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{instance}}", "expr": "plimsoll_sample_age_seconds{job=\"plimsoll\"}"}]
        },
        {
          "id": 14,
          "type": "timeseries",
          "title": "Failures a minute",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 20, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "samples from {{source}}", "expr": "sum by (source) (rate(plimsoll_sample_errors_total{job=\"plimsoll\"}[$__rate_interval])) * 60"}, {"refId": "B", "legendFormat": "seat writes in {{profile}}", "expr": "sum by (profile) (rate(plimsoll_seat_write_failures_total{job=\"plimsoll\",profile=~\"$profile\"}[$__rate_interval])) * 60"}]
        },
        {
          "id": 15,
          "type": "timeseries",
          "title": "Mode Observe: pods a minute",
          "description": "What Enforce would have done with the node: refused it, outranked it by a rule or as warm, outscored it by the score alone, or the same.",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 20, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{outcome}}", "expr": "sum by (outcome) (rate(plimsoll_observed_pods_total{job=\"plimsoll\",profile=~\"$profile\"}[$__rate_interval])) * 60"}]
        },
        {
          "id": 16,
          "type": "timeseries",
          "title": "Stand-ins",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 28, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "stand-ins", "expr": "sum(plimsoll_stand_ins{job=\"plimsoll\",profile=~\"$profile\"})"}]
        },
        {
          "id": 17,
          "type": "timeseries",
          "title": "Scheduling attempts a minute",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 28, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{result}}", "expr": "sum by (result) (rate(scheduler_schedule_attempts_total{job=\"plimsoll\",profile=~\"$profile\"}[$__rate_interval])) * 60"}]
        },
        {
          "id": 18,
          "type": "timeseries",
          "title": "Time for an attempt, 99th percentile",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 28, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{profile}}", "expr": "histogram_quantile(0.99, sum by (profile, le) (rate(scheduler_scheduling_attempt_duration_seconds_bucket{job=\"plimsoll\",profile=~\"$profile\"}[$__rate_interval])))"}]
        },
        {
          "id": 19,
          "type": "timeseries",
          "title": "Nodes over the line",
          "description": "By what they use now. Profiles share the nodes, so do not add them up.",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 36, "w": 12, "h": 8},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{profile}}", "expr": "max by (profile) (plimsoll_nodes_over_the_line{job=\"plimsoll\",profile=~\"$profile\"})"}]
        },
        {
          "id": 20,
          "type": "timeseries",
          "title": "Moves a minute, by cause",
          "description": "Pods that Plimsoll evicted in order to place them better.",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 12, "y": 36, "w": 12, "h": 8},
          "fieldConfig": {"defaults": {"unit": "none", "min": 0}},
          "targets": [{"refId": "A", "legendFormat": "{{cause}}", "expr": "sum by (cause) (rate(plimsoll_moves_total{job=\"plimsoll\",profile=~\"$profile\"}[$__rate_interval])) * 60"}]
        }
      ]
    }
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  groups:
    - name: plimsoll
      rules:
        - alert: PlimsollHasNoLeader
          expr: absent(leader_election_master_status{job="plimsoll"} == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No Plimsoll replica is known to be scheduling.
            description: Its pods stay Pending. Read the replicas' logs, and check that Prometheus scrapes them.
        - alert: PlimsollReplicaDown
          expr: up{job="plimsoll"} == 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The Plimsoll replica at {{ $labels.instance }} does not answer.
            description: There may be no standby to take over. Read that replica's log.
        - alert: PlimsollSampleStale
          # 180 is the default usage.maxAge.
          expr: >-
            max by (source) (plimsoll_sample_age_seconds{job="plimsoll",source!="None"}
            and on (instance) leader_election_master_status{job="plimsoll"} == 1) > 180
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Plimsoll has had no sample from {{ $labels.source }} for {{ $value | humanizeDuration }}.
            description: The line refuses nothing meanwhile. The leader's log gives the source's error.
        - alert: PlimsollNodesUnmeasured
          expr: >-
            max(plimsoll_unmeasured_nodes{job="plimsoll"}
            and on (instance) leader_election_master_status{job="plimsoll"} == 1
            and on (instance) plimsoll_sample_age_seconds{job="plimsoll",source!="None"} <= 180) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Plimsoll's samples leave out {{ $value }} of the nodes.
            description: The line does not protect them. `kubectl plimsoll nodes` names them. With Prometheus, look for nodes that run no node-exporter, as on Windows.
        - alert: PlimsollNodesOverTheLine
          # Longer than the default moves.after, so that a node which gets relief raises nothing.
          expr: max by (profile) (plimsoll_nodes_over_the_line{job="plimsoll"}) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The line of {{ $labels.profile }} is passed on {{ $value }} of the nodes.
            description: They are near eviction, and the NodeOverTheLine events name them. Raise the requests of the pods that outgrew them, or turn on moves.hotNodes. If it is on, read the CannotMove events.
        - alert: PlimsollPodHeldByTheLine
          expr: max by (profile, reason) (plimsoll_oldest_held_pod_seconds{job="plimsoll",reason=~".+_line"}) > 900
          for: 1m
          labels: {severity: warning}
          annotations:
            summary: A pod of {{ $labels.profile }} has been held by {{ $labels.reason }} for {{ $value | humanizeDuration }}.
            description: No node has real room for it. Add nodes, or see why the autoscaler adds none.
        - alert: PlimsollPodWaitingForItsPool
          expr: max by (profile, reason) (plimsoll_oldest_held_pod_seconds{job="plimsoll",reason!~".+_line"}) > 3600
          for: 1m
          labels: {severity: info}
          annotations:
            summary: A pod of {{ $labels.profile }} has been held by {{ $labels.reason }} for {{ $value | humanizeDuration }}.
            description: Its own annotation asks for this. Grow its pool, or relax the annotation.
        - alert: PlimsollPlacedOverTheLine
          expr: sum by (profile) (increase(plimsoll_over_the_line_total{job="plimsoll"}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Pods of {{ $labels.profile }} were placed over the line after maxHold.
            description: Their nodes are near eviction. The OverTheLine events name them.
        - alert: PlimsollPodsOffSplit
          expr: max by (profile) (plimsoll_pods_off_split{job="plimsoll"}) > 0
          for: 1h
          labels: {severity: info}
          annotations:
            summary: Splits in {{ $labels.profile }} are off by {{ $value }} pods.
            description: A pool was full or absent. Once it has room, restart the workload or turn on rebalancing.
        - alert: PlimsollSeatWritesFailing
          expr: sum by (profile) (increase(plimsoll_seat_write_failures_total{job="plimsoll"}[10m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Seats in {{ $labels.profile }} cannot be written.
            description: A scale-down may break a split. Look for a webhook or a role that refuses the patch of the pod.
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  jobLabel: app.kubernetes.io/name # the alerts and the dashboard select job="plimsoll"
  namespaceSelector:
    matchNames: ["plimsoll"]
  selector:
    matchLabels:
      app.kubernetes.io/name: plimsoll
  endpoints:
    - port: https
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        insecureSkipVerify: true # kube-scheduler signs its own certificate at each start
