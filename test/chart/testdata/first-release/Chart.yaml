# The chart as first released, cut down to what an upgrade meets: its default values, and replicas
# that mount the one ConfigMap.
apiVersion: v2
name: plimsoll
version: 0.1.0
