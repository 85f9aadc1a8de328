apiVersion: v2
name: citewell
description: Deep research as gRPC services, in which every sentence leads to a verbatim quote in a stored source.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
