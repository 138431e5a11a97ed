apiVersion: v2
name: plimsoll
description: A kube-scheduler that places pods by what nodes really use
type: application
version: 0.1.0
