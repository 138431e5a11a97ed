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
