apiVersion: v2
name: descheduler-operator
description: A Kubernetes descheduler that predicts where a pod will land before it evicts it
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0" # the first with ValidatingAdmissionPolicy v1
