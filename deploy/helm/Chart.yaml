apiVersion: v2
name: slipway
description: Previews changes to Kubernetes manifests on pull requests, and rolls them out
type: application
# `make dist` sets both versions in the packaged chart.
version: 0.0.0-dev
appVersion: 0.0.0-dev
kubeVersion: ">=1.30.0-0"
