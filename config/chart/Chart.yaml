apiVersion: v2
name: plimsoll
description: A kube-scheduler that places pods by what nodes really use
type: application
version: 0.1.0
kubeVersion: ">=1.29.0-0" # the suffix admits versions such as v1.33.5-eks-113cf36
