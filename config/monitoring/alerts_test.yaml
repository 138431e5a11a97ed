rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a failover is quiet, and a lasting lack of a leader is not
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="plimsoll",instance="a"}'
        values: 1x9 0x30
      - series: 'leader_election_master_status{job="plimsoll",instance="b"}'
        values: 0x11 1x7 0x20
    alert_rule_test:
      - {eval_time: 11m, alertname: PlimsollHasNoLeader, exp_alerts: []}
      - {eval_time: 18m, alertname: PlimsollHasNoLeader, exp_alerts: []}
      - eval_time: 26m
        alertname: PlimsollHasNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Plimsoll replica is known to be scheduling.
              description: Its pods stay Pending. Read the replicas' logs, and check that Prometheus scrapes them.

  - name: a replica stays down
    interval: 1m
    input_series:
      - series: 'up{job="plimsoll",instance="a"}'
        values: 1x30
      - series: 'up{job="plimsoll",instance="b"}'
        values: 1x4 0x25
    alert_rule_test:
      - {eval_time: 15m, alertname: PlimsollReplicaDown, exp_alerts: []}
      - eval_time: 21m
        alertname: PlimsollReplicaDown
        exp_alerts:
          - exp_labels: {severity: warning, job: plimsoll, instance: b}
            exp_annotations:
              summary: The Plimsoll replica at b does not answer.
              description: There may be no standby to take over. Read that replica's log.

  - name: only the leader's sample counts
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="plimsoll",instance="a"}'
        values: 1x90
      - series: 'leader_election_master_status{job="plimsoll",instance="b"}'
        values: 0x90
      - series: 'plimsoll_sample_age_seconds{job="plimsoll",instance="a",source="MetricsServer"}'
        values: 10x9 60+60x20
      - series: 'plimsoll_sample_age_seconds{job="plimsoll",instance="b",source="MetricsServer"}'
        values: 9000x30
    alert_rule_test:
      - {eval_time: 16m, alertname: PlimsollSampleStale, exp_alerts: []}
      - eval_time: 19m
        alertname: PlimsollSampleStale
        exp_alerts:
          - exp_labels: {severity: warning, source: MetricsServer}
            exp_annotations:
              summary: Plimsoll has had no sample from MetricsServer for 10m 0s.
              description: The line refuses nothing meanwhile. The leader's log gives the source's error.

  - name: with no source, nothing is stale or unmeasured
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="plimsoll",instance="a"}'
        values: 1x90
      - series: 'leader_election_master_status{job="plimsoll",instance="b"}'
        values: 0x90
      - series: 'plimsoll_sample_age_seconds{job="plimsoll",instance="a",source="None"}'
        values: 0+60x60
      - series: 'plimsoll_unmeasured_nodes{job="plimsoll",instance="a",profile="plimsoll"}'
        values: 5x60
    alert_rule_test:
      - {eval_time: 50m, alertname: PlimsollSampleStale, exp_alerts: []}
      - {eval_time: 50m, alertname: PlimsollNodesUnmeasured, exp_alerts: []}

  - name: unmeasured nodes count once, and only while samples arrive
    interval: 1m
    input_series:
      - series: 'leader_election_master_status{job="plimsoll",instance="a"}'
        values: 1x90
      - series: 'leader_election_master_status{job="plimsoll",instance="b"}'
        values: 0x90
      - series: 'plimsoll_sample_age_seconds{job="plimsoll",instance="a",source="MetricsServer"}'
        values: 10x40 600x20
      - series: 'plimsoll_unmeasured_nodes{job="plimsoll",instance="a",profile="plimsoll"}'
        values: 2x60
      - series: 'plimsoll_unmeasured_nodes{job="plimsoll",instance="a",profile="plimsoll-pack"}'
        values: 2x60
    alert_rule_test:
      - {eval_time: 20m, alertname: PlimsollNodesUnmeasured, exp_alerts: []}
      - eval_time: 35m
        alertname: PlimsollNodesUnmeasured
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Plimsoll's samples leave out 2 of the nodes.
              description: The line does not protect them. `kubectl plimsoll nodes` names them. With Prometheus, look for nodes that run no node-exporter, as on Windows.
      - {eval_time: 50m, alertname: PlimsollNodesUnmeasured, exp_alerts: []}

  - name: a pod that chose to wait is given longer
    interval: 1m
    input_series:
      - series: 'plimsoll_oldest_held_pod_seconds{job="plimsoll",instance="a",profile="plimsoll",reason="memory_line"}'
        values: 0+60x90
      - series: 'plimsoll_oldest_held_pod_seconds{job="plimsoll",instance="a",profile="plimsoll",reason="wait"}'
        values: 0+60x90
    alert_rule_test:
      - {eval_time: 14m, alertname: PlimsollPodHeldByTheLine, exp_alerts: []}
      - eval_time: 20m
        alertname: PlimsollPodHeldByTheLine
        exp_alerts:
          - exp_labels: {severity: warning, profile: plimsoll, reason: memory_line}
            exp_annotations:
              summary: A pod of plimsoll has been held by memory_line for 20m 0s.
              description: No node has real room for it. Add nodes, or see why the autoscaler adds none.
      - {eval_time: 50m, alertname: PlimsollPodWaitingForItsPool, exp_alerts: []}
      - eval_time: 70m
        alertname: PlimsollPodWaitingForItsPool
        exp_alerts:
          - exp_labels: {severity: info, profile: plimsoll, reason: wait}
            exp_annotations:
              summary: A pod of plimsoll has been held by wait for 1h 10m 0s.
              description: Its own annotation asks for this. Grow its pool, or relax the annotation.

  - name: one pod goes over the line
    interval: 1m
    input_series:
      - series: 'plimsoll_over_the_line_total{job="plimsoll",instance="a",profile="plimsoll"}'
        values: 0x9 1x30
    alert_rule_test:
      - {eval_time: 9m, alertname: PlimsollPlacedOverTheLine, exp_alerts: []}
      - eval_time: 11m
        alertname: PlimsollPlacedOverTheLine
        exp_alerts:
          - exp_labels: {severity: warning, profile: plimsoll}
            exp_annotations:
              summary: Pods of plimsoll were placed over the line after maxHold.
              description: Their nodes are near eviction. The OverTheLine events name them.
      - {eval_time: 30m, alertname: PlimsollPlacedOverTheLine, exp_alerts: []}

  - name: a split stays off
    interval: 1m
    input_series:
      - series: 'plimsoll_pods_off_split{job="plimsoll",instance="a",profile="plimsoll"}'
        values: 3x90
    alert_rule_test:
      - {eval_time: 50m, alertname: PlimsollPodsOffSplit, exp_alerts: []}
      - eval_time: 65m
        alertname: PlimsollPodsOffSplit
        exp_alerts:
          - exp_labels: {severity: info, profile: plimsoll}
            exp_annotations:
              summary: Splits in plimsoll are off by 3 pods.
              description: A pool was full or absent. Once it has room, restart the workload or turn on rebalancing.

  - name: one failed seat write is quiet, and a run of them is not
    interval: 1m
    input_series:
      - series: 'plimsoll_seat_write_failures_total{job="plimsoll",instance="a",profile="plimsoll"}'
        values: 0 1x28 2+1x30
    alert_rule_test:
      - {eval_time: 8m, alertname: PlimsollSeatWritesFailing, exp_alerts: []}
      - {eval_time: 20m, alertname: PlimsollSeatWritesFailing, exp_alerts: []}
      - eval_time: 50m
        alertname: PlimsollSeatWritesFailing
        exp_alerts:
          - exp_labels: {severity: warning, profile: plimsoll}
            exp_annotations:
              summary: Seats in plimsoll cannot be written.
              description: A scale-down may break a split. Look for a webhook or a role that refuses the patch of the pod.

  - name: a node that gets relief is quiet, and one that stays over is not, even across a failover
    interval: 1m
    input_series:
      - series: 'plimsoll_nodes_over_the_line{job="plimsoll",instance="a",profile="plimsoll"}'
        values: 1x8 0x10 2x7 stale
      - series: 'plimsoll_nodes_over_the_line{job="plimsoll",instance="b",profile="plimsoll"}'
        values: 0x27 2x12 0x10
    alert_rule_test:
      - {eval_time: 8m, alertname: PlimsollNodesOverTheLine, exp_alerts: []}
      - {eval_time: 30m, alertname: PlimsollNodesOverTheLine, exp_alerts: []}
      - eval_time: 37m
        alertname: PlimsollNodesOverTheLine
        exp_alerts:
          - exp_labels: {severity: warning, profile: plimsoll}
            exp_annotations:
              summary: The line of plimsoll is passed on 2 of the nodes.
              description: They are near eviction, and the NodeOverTheLine events name them. Raise the requests of the pods that outgrew them, or turn on moves.hotNodes. If it is on, read the CannotMove events.
      - {eval_time: 45m, alertname: PlimsollNodesOverTheLine, exp_alerts: []}
