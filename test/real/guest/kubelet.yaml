apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
makeIPTablesUtilChains: false
resolvConf: ""
runtimeRequestTimeout: 10m # emulation is slow

# Nothing but the test can reach a guest.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}

systemReserved: {memory: 250Mi}
evictionHard: {memory.available: 100Mi}
evictionPressureTransitionPeriod: 30s # the default, 5m, would be spent between each two cases
imageGCHighThresholdPercent: 100 # an image cannot be pulled again
